// Detects missing fonts for `retake doctor`. Evaluated as a single function expression.

/**
 * Returns, for each of `characters`, whether the browser has no font for it and so renders it like a noncharacter.
 * @param {string[]} characters
 */
function detectMissingGlyphs(characters) {
  const renderCharacter = (/** @type {string} */ character) => {
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(64, 64).getContext("2d"));
    context.font = "40px sans-serif";
    context.fillText(character, 4, 48);
    return context.getImageData(0, 0, 64, 64).data.join();
  };
  const missingGlyphImages = [renderCharacter("\u{10FFFE}"), renderCharacter(" ")];
  return characters.map((character) => missingGlyphImages.includes(renderCharacter(character)));
}
