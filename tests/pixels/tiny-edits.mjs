// Renders grids of tiles in Chromium, for the tests of the region rule.
//
//   before.png, edited.png   each tile before and after one tiny edit
//   repainted.png            `before` again, after small parts of each tile were repainted
//   tiles.json               the tiles' size, and the name of each edit
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "@playwright/test";

const [outputDirectory, executablePath] = process.argv.slice(2);
const [width, height, columns] = [96, 64, 16];

const themes = [
  ["#000", "#fff"],
  ["#858796", "#f8f9fc"],
  ["#bbb", "#fff"],
  ["#e6e6e6", "#121212"],
  ["#555", "#1e1e1e"],
  ["#fff", "#4e73df"],
];
const tiles = [];
const addTile = (name, [textColor, backgroundColor], render, from, to) =>
  tiles.push({
    name: `${name}: ${from} → ${to}, ${textColor} on ${backgroundColor}`,
    textColor,
    backgroundColor,
    html: [render(from), render(to)],
  });
const renderBox = (style) => `<div style="width:70px;height:36px;${style}"></div>`;
const renderIcon = (size, path, stroke = 2) =>
  `<svg width=${size} height=${size} viewBox="0 0 24 24" fill=none stroke=currentColor stroke-width=${stroke}><path d="${path}"/></svg>`;
const mixColors = (percentage, [textColor, backgroundColor]) =>
  `color-mix(in srgb, ${textColor} ${percentage}%, ${backgroundColor})`;

for (const theme of themes) {
  for (const family of ["sans-serif", "serif", "monospace"]) {
    for (const size of [8, 9, 10, 12, 16]) {
      const renderText = (text) => `<span style="font:${size}px ${family}">${text}</span>`;
      for (const [from, to] of [
        ["1.50", "1,50"],
        ["$64", "$84"],
        ["103", "108"],
        ["a:", "a;"],
        ["I", "l"],
        ["c", "e"],
        ["0", "O"],
      ]) {
        addTile(`${size}px ${family}`, theme, renderText, from, to);
      }
    }
  }
  for (const radius of [0, 2, 3, 4, 6, 8, 12, 16]) {
    for (const paint of [
      "background:currentColor",
      "border:1px solid",
      "border:2px solid",
      `background:${mixColors(25, theme)}`,
    ]) {
      for (const step of [1, 2]) {
        addTile(
          `radius with ${paint}`,
          theme,
          (r) => renderBox(`${paint};border-radius:${r}px`),
          radius,
          radius + step,
        );
      }
    }
  }
  for (const text of ["Docs", "7", "i"]) {
    for (const size of [10, 14]) {
      const renderLink = (color) => `<span style="font:${size}px sans-serif;color:${color}">${text}</span>`;
      addTile(`${size}px "${text}"`, theme, renderLink, theme[0], mixColors(80, theme));
      addTile(`${size}px "${text}"`, theme, renderLink, "#007bff", "#0069d9");
      addTile(`${size}px "${text}"`, theme, renderLink, "#333", "#404040");
      // These two colors have equal luminance.
      addTile(`${size}px "${text}"`, theme, renderLink, "#808080", "#a07080");
    }
  }
  for (const fill of ["transparent", "currentColor"]) {
    const renderBorder = (color) =>
      renderBox(`background:${fill} padding-box;border-radius:6px;border:1px solid ${color}`);
    addTile(`border around ${fill}`, theme, renderBorder, mixColors(8, theme), "transparent");
    addTile(`border around ${fill}`, theme, renderBorder, mixColors(50, theme), mixColors(58, theme));
  }
  for (const darker of ["#efefef", "#eee", "#ededed", "#e8e8e8", "#f0f0ec"]) {
    addTile("panel", theme, (color) => renderBox(`background:${color}`), "#f0f0f0", darker);
  }
  for (const size of [10, 12, 16]) {
    const renderIconPath = (path) => renderIcon(size, path);
    addTile(`${size}px icon`, theme, renderIconPath, "M6 9l6 6 6-6", "M6 15l6-6 6 6");
    addTile(`${size}px icon`, theme, renderIconPath, "M5 12h14M12 5v14", "M5 12h14");
    addTile(`${size}px icon`, theme, renderIconPath, "M12 4v10M12 18v2", "M12 4v10");
    addTile(`${size}px icon's stroke`, theme, (stroke) => renderIcon(size, "M4 12l6 6L20 6", stroke), 2, 2.5);
  }
  addTile("weight", theme, (weight) => `<span style="font:${weight} 11px sans-serif">to</span>`, 400, 700);
  addTile("spacing", theme, (gap) => `<span style="font:13px sans-serif;letter-spacing:${gap}px">Total</span>`, 0, 0.2);
  addTile(
    "shadow",
    theme,
    (blur) => renderBox(`background:#fff;box-shadow:0 1px ${blur}px ${mixColors(40, [theme[0], "transparent"])}`),
    3,
    6,
  );
  addTile(
    "dot",
    theme,
    (size) => `<div style="width:${size}px;height:${size}px;border-radius:50%;background:currentColor"></div>`,
    6,
    7,
  );
}

const renderGrid = (variantIndex) =>
  `<style>body{margin:0;display:grid;grid-template-columns:repeat(${columns},${width}px)}
   section{box-sizing:border-box;height:${height}px;padding:13px;position:relative}</style>` +
  tiles
    .map(
      ({ textColor, backgroundColor, html }) =>
        `<section style="color:${textColor};background:${backgroundColor}">${html[variantIndex]}</section>`,
    )
    .join("");

const browser = await chromium.launch({ executablePath });
const viewport = { width: width * columns, height: height * Math.ceil(tiles.length / columns) };
const page = await browser.newPage({ viewport });
const takeScreenshot = (name) => page.screenshot({ path: join(outputDirectory, name) });
await page.setContent(renderGrid(1));
await takeScreenshot("edited.png");
await page.setContent(renderGrid(0));
await takeScreenshot("before.png");
// Chromium repaints only the area that a marker covered, and that clip changes the anti-aliasing of curves.
for (let round = 0; round < 12; round++) {
  await page.evaluate(async (roundIndex) => {
    const waitForPaint = () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const markers = [...document.querySelectorAll("section")]
      .filter((_, index) => index % 4 === roundIndex % 4 && (index >> 4) % 3 === roundIndex % 3)
      .map((tile, index) => {
        const marker = tile.appendChild(document.createElement("b"));
        marker.style.cssText = `position:absolute;background:red;left:${10 + (index % 7)}px;top:${10 + (index % 5)}px;width:9px;height:9px`;
        return marker;
      });
    await waitForPaint();
    for (const marker of markers) marker.remove();
    await waitForPaint();
  }, round);
}
await takeScreenshot("repainted.png");
await browser.close();
writeFileSync(
  join(outputDirectory, "tiles.json"),
  JSON.stringify({ width, height, columns, names: tiles.map(({ name }) => name) }),
);
