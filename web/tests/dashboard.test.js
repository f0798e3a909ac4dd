import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { build, Cluster, PATIENCE, startBrowser } from "./site.js";

const CONFIG = `
cluster_name: testbed
kill_grace: 1s
placement_sets: [{name: rack1, nodes: "n[1-2]"}]
accounts:
  - {name: science, guarantee: {cpus: 50%}}
  - {name: physics, parent: science, members: ["*"], guarantee: {cpus: 1}}
  - {name: arts, coordinators: [nobody]}
  - {name: music, parent: arts, members: ["*"]}
`;
const PAGES = ["", "jobs", "nodes", "timeline", "accounts", "usage"];
const NOBODY = { uid: 65534, gid: 65534 };
let cluster, browser;

before(async () => {
  cluster = new Cluster(CONFIG);
  cluster.up("--nodes", "3", "--cpus", "2", "--mem", "2000", "--gpus", "1");
  browser = await startBrowser();
});

after(() => Promise.all([browser?.close(), cluster?.remove()]));

// Runs in the page, and returns once that has left the old place, whose text could be taken for the new one's.
async function goTo(hash) {
  if (location.hash === hash) return;
  location.hash = hash;
  await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
}

// The test gets a signed-in page and an empty queue. The page may not throw, break its policy or leave its origin.
// Wait only for what stays: the notice that an action has worked goes after a few seconds.
function scenario(name, body, { user, skip, ...options } = {}) {
  test(name, { skip }, async () => {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    const link = cluster.link(user);
    const { origin } = new URL(link);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(`${origin}/`) || faults.push(request.url()));
    const go = (path) => page.evaluate(goTo, `#/${path}`);
    const see = (text, within = page) => within.getByText(text).first().waitFor();
    const press = (button) => page.getByRole("button", { name: button, exact: true }).click();
    try {
      await page.goto(link);
      await see("testbed");
      await body({ page, link, go, see, press });
      assert.deepEqual(faults, []);
    } catch (error) {
      console.error(await page.locator("body").innerText(), faults);
      throw error;
    } finally {
      await context.close();
      cluster.run(["scancel", "--partition", "batch"]);
      cluster.until('test -z "$(squeue -h)"');
    }
  });
}

const stateOf = (id) => JSON.parse(cluster.run(["gangway", "jobs", "--json", id])).jobs[0];

scenario(
  "a link works once, and an ended sign-in leads back to the same page",
  async ({ page, link, go, see, press }) => {
    assert.doesNotMatch(page.url(), /token/);
    await go("nodes");
    await page.reload();
    await see("3 idle");
    const authorization = `Bearer ${await page.evaluate(() => localStorage.getItem("gangway.token"))}`;
    await page.request.delete(new URL("api/v1/session", link).href, { headers: { authorization } });
    await see("Your sign-in has expired");
    assert.equal((await page.request.get(new URL("dashboard/overview", link).href)).status(), 401);

    await page.getByLabel("paste the link").fill(link);
    await press("Sign in");
    await see("has been used");
    await page.getByLabel("paste the link").fill(` ${cluster.link()} `);
    await press("Sign in");
    await see("3 idle");
  },
);

scenario("signing out ends the sign-in, in every tab", async ({ page, link, see, press }) => {
  const authorization = `Bearer ${await page.evaluate(() => localStorage.getItem("gangway.token"))}`;
  const tab = await page.context().newPage();
  await tab.goto(new URL(link).origin);
  await see("testbed", tab);
  await page.bringToFront();
  await press("Sign out");
  await see("Sign in to Gangway");
  await see("Sign in to Gangway", tab);
  const answer = await page.request.get(new URL("dashboard/overview", link).href, { headers: { authorization } });
  assert.equal(answer.status(), 401);
});

scenario("a job is followed from its wait to its end, without reloading", async ({ page, go, see, press }) => {
  const markup = `<img src=x onerror="document.title='x'">`;
  await go("jobs");
  await see("No jobs here now");
  const id = cluster.sbatch(["--hold", "-J", markup, "-t", "30", "--mem", "500"], "echo '<b>hello</b>'; sleep 600");
  await see(markup);
  await page.getByRole("link", { name: id, exact: true }).click();
  await see(/held/, page.getByRole("region", { name: "Why it waits" }));

  await press("Release");
  await see("<b>hello</b>", page.getByRole("region", { name: "Log" }));
  await see(/[1-9].* of 500 MiB/, page.getByRole("region", { name: "Use against request" }));
  assert.equal(await page.locator("main img, main b").count(), 0);

  await press("Cancel");
  await press("Go back");
  assert.equal(stateOf(id).state, "running");
  await press("Cancel");
  await press(`Cancel job ${id}`);
  await see("Cancelled", page.getByRole("region", { name: "History" }));
  await go("jobs/999999");
  await see("There is no job 999999");
});

scenario("a running job is requeued, and a refusal is told", async ({ page, go, see, press }) => {
  const id = cluster.sbatch([]);
  const once = cluster.sbatch(["--no-requeue"]);
  await go(`jobs/${id}`);
  await press("Requeue");
  await press(`Requeue job ${id}`);
  await see("Requeued", page.getByRole("region", { name: "History" }));
  await see("Waiting", page.locator(".title"));

  await go(`jobs/${once}`);
  await press("Requeue");
  await press(`Requeue job ${once}`);
  await see("must not run twice", page.locator(".toast.bad"));
  assert.equal(stateOf(once).state, "running");
});

scenario("the failed task of an array is found and retried", async ({ page, go, see, press }) => {
  const id = cluster.sbatch(["--array", "1-3"], "test $SLURM_ARRAY_TASK_ID != 2 || { test -e fixed && touch again; }");
  await go(`jobs/${id}`);
  await see("2 completed");
  await see("Exit code 1");
  await go("jobs?state=failed");
  await see(`${id}_2`);
  writeFileSync(join(cluster.folder, "fixed"), "");
  await go(`jobs/${id}`);
  await press("Retry");
  await page.waitForURL(({ hash }) => hash !== `#/jobs/${id}`);
  cluster.until("test -e again");
});

scenario("a long queue is scrolled, sorted and searched by keyboard", async ({ page, see }) => {
  cluster.run(["sh", "-c", "for i in $(seq 1100 1399); do sbatch --hold -J part-$i --wrap true; done"]);
  await page.keyboard.press("2");
  await see("300 jobs");
  assert.ok((await page.getByRole("row").count()) < 50);
  await page.keyboard.press("End");
  await see("part-1399", page.getByRole("row", { selected: true }));
  await page.getByRole("button", { name: "Name" }).press("Enter");
  await page.getByRole("button", { name: "Name" }).press("Enter");
  await see("part-1399", page.locator("#row-0"));

  await page.keyboard.press("/");
  await page.keyboard.type("PART-123 batch");
  await see(/^10 jobs/);
  for (const key of ["Escape", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await see("part-1238", page.getByRole("heading", { level: 1 }));
  await page.goBack();
  await see(/^10 jobs/);
});

scenario("an operator drains a node from the map, and resumes it", async ({ page, go, see, press }) => {
  await go("nodes");
  await see("3 idle");
  for (const key of ["ArrowRight", "ArrowRight", "Enter"]) await page.getByRole("application").press(key);
  await press("Drain");
  await page.getByLabel("Reason").fill("fan <i>2</i> rattles");
  await press("Drain n2");
  await see("1 drained");
  assert.equal(cluster.run(["sinfo", "-hR", "-o", "%N %E"]), "n2 fan <i>2</i> rattles");
  await go("");
  await see("fan <i>2</i> rattles");
  await page.getByRole("link", { name: "n2" }).click();
  await press("Resume");
  await see("3 idle");
});

async function showsWork({ page, go, see }) {
  const running = cluster.sbatch(["-A", "physics", "-N", "3", "-c", "2", "-t", "20"]);
  const planned = cluster.sbatch(["-A", "physics", "-w", "n1", "-t", "20"]);
  const reservation = "ReservationName=upgrade";
  const when = ["StartTime=now+50minutes", "Duration=30", "Nodes=n3", "Flags=maint"];
  cluster.run(["scontrol", "create", "reservation", reservation, ...when, `Users=${userInfo().username}`]);
  await see("6 of 6");
  await go("timeline?hours=6");
  await page
    .getByRole("link", { name: new RegExp(`^${running} .*Running`) })
    .nth(2)
    .waitFor();
  await page
    .locator("#row-0")
    .getByRole("link", { name: new RegExp(`^${planned} .*Planned`) })
    .waitFor();
  await see("Maintenance: upgrade", page.locator("#row-2"));
  cluster.run(["scontrol", "delete", reservation]);
  await go("accounts");
  await see("6 of 3 guaranteed, borrowing 3", page.getByRole("row", { name: "science" }));
  await go("usage?minutes=10");
  await see("physics 6");
  await see("Not allocated 3");
}

scenario("running, planned and reserved work shows on the timeline, the accounts and the charts", showsWork);

scenario(
  "every page fits a narrow screen, and the theme follows the system until it is switched",
  async ({ page, go, press }) => {
    const id = cluster.sbatch(["--hold", "-J", "long".repeat(50)]);
    for (const path of [...PAGES, `jobs/${id}`]) {
      await go(path);
      await page.waitForFunction(() => document.querySelector("main h1") && !document.querySelector(".loading"));
      assert.equal(await page.locator("main").evaluate((main) => main.scrollWidth), 375, path);
    }
    const scheme = () => page.locator("html").evaluate((html) => getComputedStyle(html).colorScheme);
    assert.equal(await scheme(), "dark");
    await press("Switch to light");
    await page.reload();
    assert.equal(await scheme(), "light");
  },
  { viewport: { width: 375, height: 700 }, colorScheme: "dark" },
);

function whyNoOtherUser() {
  if (process.getuid() !== 0) return "only root can act as another user";
  const closed = [join(build, "bin/gangway"), tmpdir()].find(
    (path) => spawnSync("test", ["-x", path], NOBODY).status !== 0,
  );
  return closed !== undefined && `other users cannot reach ${closed}`;
}

scenario(
  "an ordinary user can act only on their own jobs, and on those of the accounts that they coordinate",
  async ({ page, go, see, press }) => {
    const other = cluster.sbatch(["-A", "physics"]);
    await Promise.all([page.waitForResponse("**/api/v1/accounts"), go(`jobs/${other}`)]);
    await see("will be here once it has ended");
    assert.equal(await page.locator("main button, [aria-label=Log]").count(), 0);
    await go("nodes?node=n1");
    await see("Partitions", page.getByRole("complementary"));
    assert.equal(await page.getByRole("button", { name: "Drain" }).count(), 0);
    const own = cluster.sbatch(["--begin", "now+1hour"], "true", NOBODY);
    await go(`jobs/${own}`);
    await press("Hold");
    await page.getByRole("button", { name: "Release" }).waitFor();
    assert.equal(stateOf(own).reason, "held_by_user");

    const coordinated = cluster.sbatch(["-A", "music"]);
    await go(`jobs/${coordinated}`);
    await see("will be here once it has ended");
    await press("Cancel");
    await press(`Cancel job ${coordinated}`);
    await see("Cancelled", page.getByRole("region", { name: "History" }));
  },
  { user: NOBODY, skip: whyNoOtherUser() },
);

scenario("the page says when the controller is away, and goes on when it is back", async ({ page, go, see }) => {
  await go("jobs");
  process.kill(Number(readFileSync(join(cluster.directory, "run/controller.pid"), "utf8")), "SIGKILL");
  await see("This page is out of date");
  cluster.run(["gangway", "up"]);
  cluster.sbatch(["--hold", "-J", "after-the-restart"]);
  await see("after-the-restart");
  await page.getByRole("alert").waitFor({ state: "detached" });
});
