// A dev server that starts slowly, and spawns a child that runs in its own session and ignores SIGTERM.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";

const childSource = "process.on('SIGTERM', () => {}); process.on('SIGINT', () => {}); setInterval(() => {}, 1000)";
const child = spawn(process.execPath, ["-e", childSource], { detached: true, stdio: "ignore" });
appendFileSync("pids", `${process.pid} ${child.pid}\n`);

process.on("SIGINT", () => {
  appendFileSync("signals", "SIGINT\n");
  process.exit(0);
});

const server = createServer((request, response) => {
  response.setHeader("content-type", "text/html").end("<p>up");
  if (request.url === "/stop-listening") server.close();
});
console.log("\u001b[32mcompiling\u001b[0m\u001b]0;title\u0007");
setTimeout(() => server.listen(Number(process.argv[2]), "127.0.0.1"), 300);
setInterval(() => {}, 1000);
