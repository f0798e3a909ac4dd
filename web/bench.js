// Measures the dashboard on a large cluster, and prints it in Markdown. See scripts/bench-dashboard.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";

import { build, Cluster, PATIENCE, startBrowser } from "./tests/site.js";

const [jobs = 100_000, nodes = 10_000] = process.argv.slice(2).map(Number);
const RACK = 64;
const BATCH = 5000;
const IDLE_SECONDS = 20;
const report = (what, figure) => console.log(`| ${what} | ${figure} |`);

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

function nameRacks(cluster) {
  const file = join(cluster.directory, "gangway.yaml");
  const racks = Array.from({ length: Math.ceil(nodes / RACK) }, (_, i) => ({
    name: `rack${i + 1}`,
    nodes: `s[${i * RACK + 1}-${Math.min((i + 1) * RACK, nodes)}]`,
  }));
  writeFileSync(file, `${readFileSync(file, "utf8")}\nplacement_sets: ${JSON.stringify(racks)}\n`);
  cluster.run(["scontrol", "reconfigure"]);
}

async function submit(cluster, page, origin) {
  const headers = { authorization: `Bearer ${cluster.run(["gangway", "token"])}` };
  for (let first = 0; first < jobs; first += BATCH) {
    const some = Array.from({ length: Math.min(BATCH, jobs - first) }, (_, i) => ({ name: `case-${first + i}` }));
    const data = { jobs: some, defaults: { command: ["true"], cpus: 48, time: "4h" } };
    const answer = await page.request.post(`${origin}/api/v1/batches`, { headers, data });
    if (!answer.ok()) throw new Error(await answer.text());
  }
}

async function timed(what, act) {
  const begun = performance.now();
  await act();
  report(what, `${Math.round(performance.now() - begun)} ms`);
}

// The page's own work for each frame, while the list moves by half a screen in every one.
async function scroll(what, page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const [frames, before] = [200, await busy()];
  await page.locator(".rows").evaluate(async (rows, frames) => {
    for (let frame = 0; frame < frames; frame++) {
      rows.scrollTop += rows.clientHeight / 2;
      await new Promise(requestAnimationFrame);
    }
  }, frames);
  report(what, `${((1000 * ((await busy()) - before)) / frames).toFixed(1)} ms`);
  await devtools.detach();
}

async function controllerShare(cluster, page) {
  const pid = readFileSync(join(cluster.directory, "run/controller.pid"), "utf8").trim();
  const nanoseconds = () => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]);
  const before = nanoseconds();
  await page.waitForTimeout(IDLE_SECONDS * 1000);
  return `${((nanoseconds() - before) / 1e7 / IDLE_SECONDS).toFixed(1)}%`;
}

async function measure(cluster, page) {
  const link = cluster.link();
  const { origin } = new URL(link);
  await submit(cluster, page, origin);
  console.log(`| With ${jobs} jobs and ${nodes} nodes | |\n|---|---|`);
  report("the controller's main thread with no viewer", await controllerShare(cluster, page));
  const open = async (path, selector) => {
    await page.goto(`${origin}/#/${path}`);
    await page.locator(selector).first().waitFor();
  };
  await timed("from the link to the overview", async () => {
    await page.goto(link);
    await page.locator(".figure").first().waitFor();
  });
  await timed("opening the queue", () => open("jobs", "#row-0 a"));
  await scroll("the page's work for a frame of scrolling it", page);
  report("the controller's main thread while it is open", await controllerShare(cluster, page));
  await timed("sorting it by name", () => open("jobs?sort=name", "#row-0 [title=case-0]"));
  await timed("searching it", () => open(`jobs?q=case-${jobs - 1}`, `#row-0 [title=case-${jobs - 1}]`));
  await timed("opening the node map", () => open("nodes", "canvas[width]"));
  await timed("opening the timeline", () => open("timeline", "a.block"));
  await scroll("the page's work for a frame of scrolling it", page);
}

const browser = await startBrowser();
const cluster = new Cluster("");
let swarm;
try {
  const options = ["--login", `--address=127.0.0.1:${await freePort()}`, "--http=127.0.0.1:0"];
  const invitation = /gangway join (\S+) (\S+)/.exec(cluster.run(["gangway", "init", cluster.directory, ...options]));
  nameRacks(cluster);
  const words = [...invitation.slice(1), String(nodes), "1200"];
  swarm = spawn(join(build, "bench/gangway-swarm"), words, { stdio: ["ignore", "pipe", "inherit"] });
  await Promise.race([once(swarm.stdout, "data"), once(swarm, "exit")]);
  if (swarm.exitCode !== null) throw new Error("the nodes did not all connect");
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.context().setDefaultTimeout(PATIENCE);
  await measure(cluster, page);
} finally {
  swarm?.kill();
  await browser.close();
  await cluster.remove();
}
