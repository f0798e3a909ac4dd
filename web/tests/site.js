// A real cluster, from $GANGWAY_BUILD_DIR/bin, and the chromium on PATH.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const build = resolve(root, process.env.GANGWAY_BUILD_DIR ?? "build");
export const PATIENCE = 90_000;

// Waits for its input to end, which it does however this process ends.
const CLEAN_UP = `read -r _
trap 'rm -rf "$1"' EXIT
test ! -d "$GANGWAY_DIR/run" || gangway down >/dev/null 2>&1`;

export class Cluster {
  constructor(config) {
    this.folder = mkdtempSync(join(tmpdir(), "gangway-web."));
    chmodSync(this.folder, 0o1777);
    writeFileSync(join(this.folder, "site.yaml"), config);
    this.directory = join(this.folder, "cluster");
    this.env = {
      PATH: `${join(build, "bin")}:${process.env.PATH}`,
      GANGWAY_DIR: this.directory,
      GANGWAY_SOCKET: join(this.directory, "run/gangway.sock"),
    };
    const apart = { env: this.env, detached: true, stdio: ["pipe", "ignore", "ignore"] };
    this.cleaner = spawn("sh", ["-c", CLEAN_UP, "clean-up", this.folder], apart);
  }

  up(...options) {
    this.run(["gangway", "up", "--http", "127.0.0.1:0", "--config", "site.yaml", ...options]);
  }

  run([program, ...words], options = {}) {
    const all = { cwd: this.folder, env: this.env, encoding: "utf8", stdio: "pipe", timeout: PATIENCE, ...options };
    return execFileSync(program, words, all).trim();
  }

  sbatch(options, script = "sleep 600", user = {}) {
    return this.run(["sbatch", "--parsable", ...options, "--wrap", script], user).split(";")[0];
  }

  link(user = {}) {
    return /http\S+#token=\S+/.exec(this.run(["gangway", "web"], user))[0];
  }

  // Waits for a shell's condition.
  until(condition) {
    this.run(["sh", "-c", `until ${condition}; do sleep 0.05; done`]);
  }

  async remove() {
    this.cleaner.stdin.end();
    const [status] = await once(this.cleaner, "exit");
    if (status !== 0) throw new Error("gangway down failed");
  }
}

export function startBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: 2 * PATIENCE });
}
