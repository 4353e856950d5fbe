// Drives the HTML report in a browser. tests/e2e/report/html_report.rs creates the report and runs this script.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium, expect as baseExpect } from "@playwright/test";

const expect = baseExpect.configure({ timeout: 60_000 });
const [scenario, reportDirectory, executablePath] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ colorScheme: "dark" });
const errors = [];
page.on("pageerror", (error) => errors.push(error.message));
page.on("console", (line) => line.type() === "error" && errors.push(line.text()));
page.on("request", (request) => !/^(file|data):/.test(request.url()) && errors.push(request.url()));

const rows = page.getByRole("option");
const heading = page.locator("main h2");
const getImage = (name) => page.locator("#viewer").getByRole("img", { name });
const pressKeys = async (...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};
const readStatuses = () =>
  page.locator(".status-icon").evaluateAll((icons) => icons.map((icon) => icon.ariaLabel).join(" "));
const readBackgroundColor = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

const scenarios = {
  async review() {
    assert.equal(await readStatuses(), "failed changed changed pass");
    await expect(page.locator(".message")).toContainText("</script><img src=x");
    await expect(getImage("The page at the time of failure")).toHaveJSProperty("naturalWidth", 375);
    await expect(page.getByRole("link", { name: "trace" })).toHaveAttribute("href", "traces/zebra.mobile.zip");

    await pressKeys("j");
    await expect(heading).toContainText("</script><img src=x onerror=alert(1)> **bold**");
    await expect(page.locator('img[src="x"]')).toHaveCount(0);
    await expect(page.locator(".cause")).toContainText("$84.50");
    for (const name of ["Baseline", "Actual"]) await expect(getImage(name)).toHaveJSProperty("naturalWidth", 375);
    const readClipPath = () => page.locator(".layer.baseline").evaluate((layer) => getComputedStyle(layer).clipPath);
    const initialClipPath = await readClipPath();
    await pressKeys("ArrowRight");
    assert.notEqual(await readClipPath(), initialClipPath);
    await pressKeys("3");
    await expect(getImage("Baseline")).toBeHidden();
    await pressKeys("Space");
    await expect(getImage("Baseline")).toBeVisible();
    await page.getByRole("button", { name: "Diff", exact: true }).click();
    await expect(getImage("Diff")).toHaveJSProperty("naturalWidth", 375);
    await pressKeys("5");
    await expect(page.locator("video")).toHaveJSProperty("videoWidth", 376);

    const darkBackground = await readBackgroundColor();
    await pressKeys("t");
    assert.notEqual(await readBackgroundColor(), darkBackground);
    await pressKeys("/");
    await page.keyboard.type("84.50 price.2");
    await expect(rows).toHaveCount(1);
    await page.reload();
    await expect(page.getByRole("option", { selected: true })).toContainText("open-price.2");
    process.stdout.write(await page.locator(".command code").textContent());
    await page.getByRole("button", { name: "1 pass" }).click();
    await expect(heading).toContainText("calm");
    await pressKeys("Escape");
    await expect(rows).toHaveCount(4);
  },

  async approved() {
    assert.equal(await readStatuses(), "failed changed pass pass");
    await expect(rows.filter({ hasText: "approved" })).toContainText("open-price.2");
  },

  async many() {
    assert.ok((await page.locator("*").count()) < 1000, "only the visible rows are in the DOM");
    await pressKeys("End");
    await expect(page.getByRole("option", { selected: true })).toBeInViewport();
    await expect(heading).toContainText("Story no1999.");
    await page.getByRole("searchbox").fill("no1234.");
    await expect(rows).toHaveCount(1);
  },
};

try {
  await page.goto(pathToFileURL(`${reportDirectory}/index.html`).href);
  await scenarios[scenario]();
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
