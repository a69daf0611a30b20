// Run in a rendered page: returns its word and line labels, in pixels of the screenshot.
() => {
  const MARGIN = 0.07; // around the ink, as a share of the font size
  const ruler = document.createElement("canvas").getContext("2d");

  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((node) => node.data.trim())) {
    const run = document.createElement("text-run");
    for (const [index, part] of node.data.split(/(\S+)/).entries()) {
      const word = Object.assign(document.createElement("one-word"), { textContent: part });
      run.append(index % 2 ? word : part);
    }
    node.replaceWith(run);
  }

  // Ink is measured with the transforms off. Pins then carry its corners through them.
  document.body.classList.add("flat");
  const words = [...document.querySelectorAll("one-word")].map((element) => {
    const style = getComputedStyle(element);
    ruler.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
    ruler.letterSpacing = `${parseFloat(style.letterSpacing) || 0}px`;
    const ink = ruler.measureText(element.textContent);
    const { x, y } = element.getBoundingClientRect();
    const baseline = y + ink.fontBoundingBoxAscent;
    const margin = MARGIN * parseFloat(style.fontSize);
    return {
      element, x, y, baseline,
      left: x - ink.actualBoundingBoxLeft - margin,
      right: x + ink.actualBoundingBoxRight + margin,
      top: baseline - ink.actualBoundingBoxAscent - margin,
      bottom: baseline + ink.actualBoundingBoxDescent + margin,
    };
  });
  document.body.classList.remove("flat");

  const pin = (group) => {
    const [{ element, x, y }] = group;
    const [left, top] = ["left", "top"].map((side) => Math.min(...group.map((w) => w[side])));
    const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...group.map((w) => w[side])));
    const pins = [[left, top], [right, top], [right, bottom], [left, bottom]].map(([u, v]) => {
      const pin = element.appendChild(document.createElement("corner-pin"));
      pin.style = `position: absolute; left: ${u - x}px; top: ${v - y}px`;
      return pin;
    });
    return { pins, text: group.map((word) => word.element.textContent).join(" ") };
  };
  const read = ({ pins, text }) => ({
    text,
    points: pins.map((pin) => pin.getBoundingClientRect()).map(({ x, y }) => [x, y]),
  });
  // The letters of a vertical word make one label, whichever the unit.
  const pinBy = (key) => {
    const groups = Map.groupBy(words, (word) => word.element.closest(".vertical") ?? key(word));
    return [...groups.values()].map(pin);
  };
  const blocks = new Map([...document.querySelectorAll("body *")].map((block, i) => [block, i]));
  const line = ({ element, baseline }) =>
    `${blocks.get(element.closest("div, p, h1, h2, td, th, button"))} ${Math.round(baseline)}`;
  const pinned = { words: pinBy((word) => word), lines: pinBy(line) };
  return { words: pinned.words.map(read), lines: pinned.lines.map(read) };
}
