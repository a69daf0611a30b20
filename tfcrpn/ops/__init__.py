"""Tensor operations. Each op has one front, a portable form and a native form (custom_ops/).

Lists of quads are batched and padded: quads (B, N, 4, 2) with scores (B, N), where a row whose
score is 0 is padding.
"""
