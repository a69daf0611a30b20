// Run in a rendered page: returns the text in view as runs (see typeset.py), and the images' boxes.
() => {
  const ruler = document.createElement("canvas").getContext("2d");
  const range = document.createRange();
  const inView = (box) => box.width && box.bottom > 0 && box.top < innerHeight;
  const select = (node, start, end) => {
    range.setStart(node, start);
    range.setEnd(node, end);
    return range;
  };

  // The parts of a word that wraps, each as [start, end].
  const rows = (node, start, end) => {
    if (select(node, start, end).getClientRects().length < 2) return [[start, end]];
    const top = (at) => Math.round([...select(node, at, at + 1).getClientRects()].at(-1)?.top);
    const parts = [[start, start + 1]];
    for (let at = start + 1; at < end; at++) {
      if (top(at) === top(at - 1)) parts.at(-1)[1]++;
      else parts.push([at, at + 1]);
    }
    return parts;
  };

  const blocks = new Map();
  const blockOf = (element) => {
    while (getComputedStyle(element).display === "inline") element = element.parentElement;
    if (!blocks.has(element)) blocks.set(element, blocks.size);
    return blocks.get(element);
  };

  const runs = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  let before = "";
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const style = getComputedStyle(node.parentElement);
    if (style.visibility === "visible" && inView(select(node, 0, node.length).getBoundingClientRect())) {
      ruler.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`;
      ruler.letterSpacing = `${parseFloat(style.letterSpacing) || 0}px`;
      for (const { 0: word, index } of node.data.matchAll(/\S+/g)) {
        for (const [start, end] of rows(node, index, index + word.length)) {
          const box = select(node, start, end).getBoundingClientRect();
          const text = node.data.slice(start, end);
          const ink = ruler.measureText(text);
          if (!inView(box) || ink.actualBoundingBoxAscent + ink.actualBoundingBoxDescent <= 0) continue;
          const baseline = box.top + ink.fontBoundingBoxAscent;
          runs.push({
            text: text.toWellFormed(),
            ink: [
              box.left - ink.actualBoundingBoxLeft,
              baseline - ink.actualBoundingBoxAscent,
              box.right - ink.width + ink.actualBoundingBoxRight,
              baseline + ink.actualBoundingBoxDescent,
            ],
            baseline,
            size: parseFloat(style.fontSize),
            spaced: index > 0 || /\s$/.test(before),
            block: blockOf(node.parentElement),
          });
        }
      }
    }
    before = node.data;
  }
  const images = [...document.querySelectorAll("img, svg, object, input, select, textarea")]
    .map((element) => element.getBoundingClientRect())
    .filter(inView)
    .map((box) => [box.left, box.top, box.right, box.bottom]);
  return { runs, images };
}
