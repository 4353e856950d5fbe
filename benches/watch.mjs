// Benchmarks the workstation's reruns after file saves, in tmux. Requires Linux's /proc.
import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { apps } from "./lib/apps.mjs";
import { createSuiteFixture } from "./lib/fixture.mjs";
import {
  formatDuration,
  runInterleaved,
  computeMedian,
  RETAKE_BINARY,
  createTempDirectory,
  timeCommand,
} from "./lib/measure.mjs";
import { serveDirectory } from "./lib/serve.mjs";

const STORY = "visit-cards";
const PAGE = "startbootstrap-sb-admin-2/cards.html";

/** @type {(description: string, condition: () => boolean | Promise<boolean>, intervalMs: number) => Promise<void>} */
async function waitUntil(description, condition, intervalMs) {
  const deadline = performance.now() + 120_000;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${description}`);
    await sleep(intervalMs);
  }
}

/** Records the admin suite at one breakpoint on an editable copy of its app, and starts the workstation on it. */
async function startWorkstation() {
  const directory = createTempDirectory();
  const siteDirectory = join(directory, "site");
  for (const appPath of ["startbootstrap-sb-admin-2", "todomvc/examples/react"]) {
    cpSync(join(apps.admin.prepareRoot(), appPath), join(siteDirectory, appPath), { recursive: true });
  }
  apps.admin.writeSuite(join(directory, "retake"));
  const server = await serveDirectory(siteDirectory);
  writeFileSync(join(directory, "retake.toml"), `baseUrl = "${server.url}"\n[watch]\nsources = ["site"]\n`);
  await timeCommand([RETAKE_BINARY, "run", "--ci"], { cwd: directory });

  /** @param {string[]} args */
  const runTmux = async (...args) =>
    (await promisify(execFile)("tmux", ["-S", join(directory, "tmux"), "-f", "/dev/null", ...args])).stdout;
  const pid = Number(
    await runTmux(
      "new-session",
      "-dPF",
      "#{pane_pid}",
      "-x",
      "160",
      "-y",
      "45",
      "-c",
      directory,
      `exec '${RETAKE_BINARY}'`,
    ),
  );
  const fileMapPath = join(directory, ".retake/file-map.json");
  let lastIdleMtime = statSync(fileMapPath).mtimeMs;
  /** The workstation writes the file map whenever its run queue becomes empty. */
  async function waitUntilIdle() {
    await waitUntil("the workstation to be idle", () => statSync(fileMapPath).mtimeMs > lastIdleMtime, 10);
    lastIdleMtime = statSync(fileMapPath).mtimeMs;
  }
  await waitUntilIdle();

  const originalHtml = readFileSync(join(siteDirectory, PAGE), "utf8");
  const diffPath = join(directory, `retake/report/screenshots/${STORY}/${STORY}.desktop.diff.png`);
  const getDiffMtime = () => (existsSync(diffPath) ? statSync(diffPath).mtimeMs : 0);
  let saveCount = 0;
  const editPage = () =>
    writeFileSync(join(siteDirectory, PAGE), originalHtml.replace("$40,000", `$${41_000 + ++saveCount}`));
  return {
    pid,
    editPage,
    waitUntilIdle,
    /** Edits a price on one page, and returns the milliseconds until its diff image is written. */
    async timeSave() {
      const [previousMtime, start] = [getDiffMtime(), performance.now()];
      editPage();
      await waitUntil("the diff", () => getDiffMtime() > previousMtime, 2);
      const ms = performance.now() - start;
      await waitUntilIdle();
      return ms;
    },
    async close() {
      await runTmux("send-keys", "q");
      await waitUntil("the workstation to exit", () => !existsSync(`/proc/${pid}/cwd`), 50);
      server.close();
      rmSync(directory, { recursive: true });
    },
  };
}

export async function benchmarkSaveToDiff() {
  const [workstation, fixture] = [await startWorkstation(), await createSuiteFixture("admin")];
  const timePlaywrightStory = (/** @type {string[]} */ ...flags) =>
    fixture.timePlaywright(["--project=desktop", "--grep", STORY, ...flags]);
  await timePlaywrightStory("--update-snapshots");
  async function timeSaves() {
    const durations = [];
    for (let saveIndex = 0; saveIndex < 5; saveIndex++) {
      // Let the previous result finish rendering, as it would between a user's saves.
      await sleep(700);
      durations.push(await workstation.timeSave());
    }
    return computeMedian(durations);
  }
  const [retakeMs, playwrightMs] = await runInterleaved([timeSaves, timePlaywrightStory]);
  await workstation.close();
  fixture.close();
  console.log(
    `Save to diff on disk: Retake ${formatDuration(retakeMs)}, a one-story Playwright Test run ${formatDuration(playwrightMs)}: ${(playwrightMs / retakeMs).toFixed(1)}×`,
  );
}

/** @type {(pid: number | string) => string[]} */
function listProcessTree(pid) {
  try {
    const tasks = readdirSync(`/proc/${pid}/task`);
    const children = tasks.flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean),
    );
    return [String(pid), ...children.flatMap(listProcessTree)];
  } catch {
    // The process has exited.
    return [];
  }
}

/** @param {string} pid */
const readMemoryMegabytes = (pid) =>
  Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) / 1024;

/** Measures resource usage over 500 saves. Every second save interrupts the previous one's run. */
export async function benchmarkManySaves() {
  const workstation = await startWorkstation();
  console.log("Consecutive saves:");
  for (let saveCount = 2; saveCount <= 500; saveCount += 2) {
    workstation.editPage();
    await sleep(30 + (saveCount % 7) * 5);
    await workstation.timeSave();
    if (saveCount !== 20 && saveCount % 100 !== 0) continue;
    await sleep(1000);
    const [retakePid, ...browserPids] = listProcessTree(workstation.pid);
    const openFileCount = readdirSync(`/proc/${retakePid}/fd`).length;
    const browserMegabytes = browserPids.reduce((sum, pid) => sum + readMemoryMegabytes(pid), 0);
    console.log(
      `  after ${saveCount}: Retake ${readMemoryMegabytes(retakePid).toFixed(0)} MB and ${openFileCount} open files; the browser ${browserMegabytes.toFixed(0)} MB in ${browserPids.length} processes`,
    );
  }
  await workstation.close();
}
