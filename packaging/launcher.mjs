#!/usr/bin/env node
// Starts this platform's binary, and passes on arguments, stdio, signals and the exit status.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";

const isWindows = process.platform === "win32";
const name = `@mcp-caliper/${process.platform}-${process.arch}`;

function fail(message) {
  console.error(`error: ${message}`);
  // The status for "no verdict".
  process.exit(2);
}

function binary() {
  try {
    return createRequire(import.meta.url).resolve(`${name}/mcp-caliper${isWindows ? ".exe" : ""}`);
  } catch {
    fail(`the package ${name} is not installed. It is an optional dependency of mcp-caliper, for Linux, macOS and 64-bit Windows: install without --omit=optional, and do not copy node_modules from another system`);
  }
}

const signals = ["SIGINT", "SIGHUP", isWindows ? "SIGBREAK" : "SIGTERM"];
// Windows tells the whole console at once, and `kill` there would leave the server no time to save.
const passOn = (signal) => isWindows || child.kill(signal);
signals.forEach((signal) => process.on(signal, passOn));

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start the binary of ${name}: ${error.message}`));
child.on("exit", (status, signal) => {
  signals.forEach((each) => process.off(each, passOn));
  process.exitCode = status ?? 128 + constants.signals[signal];
  if (signal) process.kill(process.pid, signal);
});
