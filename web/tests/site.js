// A real cluster, from $GANGWAY_BUILD_DIR/bin, and the chromium on PATH.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const build = resolve(root, process.env.GANGWAY_BUILD_DIR ?? "build");
export const PATIENCE = 90_000;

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

  remove() {
    if (existsSync(join(this.directory, "run"))) this.run(["gangway", "down"]);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

export function startBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: 2 * PATIENCE });
}
