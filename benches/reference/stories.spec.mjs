// Runs a directory of stories with Playwright Test, so that it does the same work as Retake.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "@playwright/test";
import { createLocator } from "../../tests/parity/locator.mjs";

/** @param {string} path */
const readJson = (path) => JSON.parse(readFileSync(`${process.env.SUITE}/${path}`, "utf8"));

for (const file of readdirSync(`${process.env.SUITE}/stories`)) {
  test(file, async ({ page }) => {
    for (const { action: name } of readJson(`stories/${file}`).actions) {
      const action = readJson(`actions/${name}.json`);
      for (const step of action.steps) {
        if (step.kind === "navigate") await page.goto(step.path, { waitUntil: step.waitUntil });
        else if (step.kind === "click") await createLocator(page, step.hint).first().click();
        else if (step.kind === "input") await createLocator(page, step.hint).first().fill(step.value);
        else if (step.kind === "type") await page.keyboard.press(step.value);
        else if (step.kind === "wait") await page.waitForTimeout(step.ms);
        else throw new Error(`unsupported step ${step.kind}`);
      }
      if (action.expect) await createLocator(page, action.expect.anyOf[0]).first().waitFor();
      await expect.soft(page).toHaveScreenshot(`${name}.png`, { fullPage: Boolean(process.env.FULL_PAGE) });
    }
  });
}
