// Prints the results of ssim.js and pixelmatch for each pair `N.a.png` and `N.b.png` in a directory.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import pixelmatch from "pixelmatch";
import { PNG } from "pngjs";
import { ssim } from "ssim.js";

const [directory, ...thresholds] = process.argv.slice(2);
const scores = thresholds.map((threshold, pairIndex) => {
  const [a, b] = ["a", "b"].map((side) => PNG.sync.read(readFileSync(join(directory, `${pairIndex}.${side}.png`))));
  const diffPixelCount = pixelmatch(a.data, b.data, undefined, a.width, a.height, { threshold: Number(threshold) });
  return [ssim(a, b, { ssim: "bezkrovny", windowSize: 11 }).mssim, diffPixelCount];
});
console.log(JSON.stringify(scores));
