// The Playwright Test config for stories.spec.mjs. Requires the variables SUITE, BASE_URL and RETAKE_BROWSER.
import { defineConfig } from "@playwright/test";

export default defineConfig({
  testMatch: "stories.spec.mjs",
  fullyParallel: true,
  reporter: "dot",
  outputDir: `${process.env.SUITE}/playwright-output`,
  snapshotPathTemplate: `${process.env.SUITE}/playwright-baselines/{arg}-{projectName}{ext}`,
  use: { baseURL: process.env.BASE_URL, launchOptions: { executablePath: process.env.RETAKE_BROWSER } },
  projects: [
    { name: "mobile", use: { viewport: { width: 375, height: 667 } } },
    { name: "desktop", use: { viewport: { width: 1280, height: 800 } } },
  ],
});
