// Benchmarks the pages with 1,000 tools and 100,000 runs. It prints median durations and has no thresholds.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Locator } from "@playwright/test";
import { getButton, getField, buildScriptedWorkflow, test } from "./fixtures/test.ts";

const repeatCount = 5;

/** Inserts copyCount copies of the only run, with IDs that sort before the original. */
function duplicateRun(home: string, copyCount: number) {
  const db = new DatabaseSync(join(home, readdirSync(home).find((name) => name.endsWith(".db")) ?? ""), {
    timeout: 5000,
  });
  const columnNames = db
    .prepare("SELECT name FROM pragma_table_info('runs') WHERE name <> 'id'")
    .all()
    .map((column) => column.name)
    .join();
  db.exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${copyCount})
    INSERT INTO runs (id, ${columnNames}) SELECT printf('%020d', i), ${columnNames} FROM n, (SELECT * FROM runs LIMIT 1)`);
  db.close();
}

test("speed", async ({ page, admin, product, remote }) => {
  test.setTimeout(300_000);
  remote.tools = Array.from({ length: 1000 }, (_, i) => ({
    name: `lookup_${i}`,
    description: "Looks a record up by its key. ".repeat(8),
  }));
  const url = process.env.MCP_URL ?? `${remote.origin}/mcp`;
  await admin("POST", "/servers", { name: "Many", url });
  await admin("POST", "/servers/Many/test");
  await admin("POST", "/workflows", { source: buildScriptedWorkflow("many", url, "[{say: Done.}]") });
  const run = JSON.parse(await admin("POST", "/workflows/many/runs?wait=true", {}));
  duplicateRun(product.home, 99_999);

  const durations = new Map<string, number[]>();
  async function measureDuration(name: string, action: () => Promise<unknown>, result: Locator) {
    const start = performance.now();
    await action();
    while ((await result.count()) === 0); // waitFor polls with backoff, which would distort the measurement
    durations.set(name, [...(durations.get(name) ?? []), performance.now() - start]);
  }
  const getTool = (n: number) => page.getByText(new RegExp(`lookup_${n}$`));

  for (let i = 0; i < repeatCount; i++) {
    await measureDuration("Load the list of 100,000 runs", () => page.goto("/runs"), page.locator(".table-row"));
    await measureDuration(
      "Filter it",
      () => getField(page, "Status").selectOption("failed"),
      page.getByText("No run matches"),
    );
    await measureDuration("Load a server with 1,000 tools", () => page.goto("/servers/Many"), getTool(1));
    await measureDuration("Load a workflow", () => page.goto("/workflows/many"), page.locator(".node.block"));
    await page.locator(".node.block").click();
    await measureDuration(
      "Test the connection and show the checklist",
      () => getButton(page, "Test connection").click(),
      getTool(1),
    );
    await measureDuration(
      "Search the checklist",
      () => getField(page, "Search tools").fill("lookup_987"),
      getTool(987),
    );
    await getField(page, "Search tools").clear();
    await getButton(page, "Choose tools").click();
    await measureDuration("Tick all 1,000", () => getButton(page, "All").click(), page.getByText("1,000 of 1,000"));
    await getButton(page, "Undo").click();
    await getButton(page, "Undo").click();
    await page.goto(`/runs/${run.id}`);
    await getButton(page, "1,000 tools").waitFor();
    await measureDuration("Open a run's frozen list", () => getButton(page, "1,000 tools").click(), getTool(1));
  }
  for (const [name, samples] of durations)
    console.log(`${name}: ${samples.toSorted((a, b) => a - b)[repeatCount >> 1]?.toFixed(0)} ms`);
});
