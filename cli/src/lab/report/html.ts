import { hash } from "node:crypto";
import { bytes, type Column, count, duration, percent, plural } from "../../format.ts";
import { exceeds } from "../analysis/demand.ts";
import { verdictOf } from "../analysis/gate.ts";
import { commandFor, proposalOf } from "./advice-text.ts";
import { html, Markup } from "./markup.ts";
import { plotsOf } from "./plots.ts";
import type { Result, ShardResult } from "./result.ts";
import { bindingLimit, busiestFirst, collisionText, lastingText, shardColumns } from "./wording.ts";

/** `cli/report-page`, bundled with uPlot by scripts/build.mjs. */
declare const REPORT_SCRIPT: string;
declare const REPORT_STYLE: string;

/** A longer table shows its busiest shards, under a chart of them all. */
const ROWS_IN_VIEW = 20;
const CHART_BARS = 250;
/** Leaves some space beyond the limit, however light the load. */
const LEAST_FULL_SCALE = 1.25;

const TITLES = { load: "load test", plan: "prediction", observe: "observation" };

/** One file that loads nothing and runs no script but its own. */
export function reportOf(result: Result, targetFlags: string): string {
  const { command, stream, description, threshold, warnings } = result;
  const title = command === "plan" ? "Capacity plan" : stream;
  const scriptHash = hash("sha256", REPORT_SCRIPT, "base64");
  const madeAt = new Date().toISOString().slice(0, 16).replace("T", " ");
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${scriptHash}'">
<title>${title}: ${TITLES[command]}</title>
<style>${new Markup(REPORT_STYLE)}</style>
</head>
<body>
<header>
<p class="eyebrow">Millrace ${TITLES[command]}</p>
<h1>${title}</h1>
<p>${description}</p>
</header>
${lead(result)}
${threshold && html`<p class="notice ${threshold.passed ? "good" : "bad"}">${verdictOf(threshold)}</p>`}
${warnings.map((warning) => html`<p class="notice">${warning}</p>`)}
<dl>${headlines(result)}</dl>
<section><h2>Findings</h2>${findings(result, targetFlags)}</section>
<div class="plots">${plotsOf(result)}</div>
<section><h2>Shards</h2>${shards(result)}</section>
<footer>Made on ${madeAt} UTC. The limits are AWS's. AWS does not publish how it measures bursts, so a load that only just fits here may be throttled there.</footer>
<script>${new Markup(REPORT_SCRIPT)}</script>
</body>
</html>
`.text;
}

function lead({ sustainable, advice }: Result): Markup | undefined {
  if (sustainable === undefined) return undefined;
  const { recordsPerSecond, bytesPerSecond } = sustainable;
  return html`<section class="lead"><h2>Sustainable on ${plural(advice.openShards, "shard")}</h2>
<p><strong>${count(recordsPerSecond)} records/s</strong> ${bytes(bytesPerSecond)}/s</p>
<p>${bindingLimit(sustainable)}. ${collisionText(sustainable)}</p></section>`;
}

function headlines(result: Result): Markup[] {
  const { offered, throttled, latencyMs, retry, reads, maxReadLagMs, lasting } = result;
  const figure = (title: string, value: string, detail: string, isBad = false): Markup =>
    html`<div class="${isBad && "bad"}"><dt>${title}</dt><dd>${value}</dd><dd>${detail}</dd></div>`;
  const [{ load = 0, shardId }] = busiestFirst(result.shards) as [ShardResult];
  const refused = [plural(throttled, "record"), lastingText(result)].filter(Boolean).join("; ");
  const aboutReads = reads ? `${plural(reads.throttled, "read")} throttled` : "at its highest";
  const areReadersHeldBack = lasting.readersFallBehind || Boolean(reads?.throttled);
  const figures = [
    figure("Offered", count(offered), `${count(result.offeredPerSecond)} records/s on average`),
    figure(
      retry ? "Dropped" : "Throttled",
      percent(throttled / (offered || 1)),
      refused,
      throttled + lasting.throttled > 0,
    ),
    figure("Busiest shard", percent(load), shardId, exceeds(load)),
    retry &&
      figure("Backlog", count(retry.maxBacklog), `delay up to ${duration(retry.maxDelayMs)}`),
    latencyMs && figure("Latency p99", duration(latencyMs.p99), `p50 ${duration(latencyMs.p50)}`),
    maxReadLagMs === undefined
      ? undefined
      : figure("Read lag", duration(maxReadLagMs), aboutReads, areReadersHeldBack),
  ];
  return figures.filter((each) => each !== undefined);
}

function findings({ findings, advice, stream }: Result, targetFlags: string): Markup {
  const commands = advice.steps.map((step) => html`${commandFor(step, stream)}${targetFlags}\n`);
  return html`<ul>${findings.map((sentence) => html`<li>${sentence}</li>`)}</ul>
${commands.length > 0 && html`<p><b>Proposed:</b> ${proposalOf(advice)}.</p><pre tabindex="0">${commands}</pre>`}`;
}

function shards(result: Result): Markup {
  const all = result.shards;
  const fullScale = all.reduce((most, { load = 0 }) => Math.max(most, load), LEAST_FULL_SCALE);
  const ofScale = (load: number): string => `${((load / fullScale) * 100).toFixed(2)}%`;
  const tableOf = (rows: readonly ShardResult[]): Markup => shardTable(result, rows, ofScale);
  if (all.length <= ROWS_IN_VIEW) return tableOf(all);
  const sorted = busiestFirst(all);
  return html`${loadChart(all, ofScale)}${tableOf(sorted.slice(0, ROWS_IN_VIEW))}
<details><summary>The other ${plural(all.length - ROWS_IN_VIEW, "shard")}</summary>${tableOf(sorted.slice(ROWS_IN_VIEW))}</details>`;
}

/** Where there are more shards than bars, a bar shows the busiest of its neighbours. */
function loadChart(all: readonly ShardResult[], ofScale: (load: number) => string): Markup {
  const open = all.filter(({ load }) => load !== undefined);
  const perBar = Math.ceil(open.length / CHART_BARS);
  const bars = Array.from({ length: Math.ceil(open.length / perBar) }, (_, bar) => {
    const neighbours = open.slice(bar * perBar, (bar + 1) * perBar);
    const [{ load = 0, shardId }] = busiestFirst(neighbours) as [ShardResult];
    return html`<i style="--load:${ofScale(load)}" title="${shardId}: ${percent(load)}"></i>`;
  });
  const over = open.filter(({ load = 0 }) => exceeds(load)).length;
  const each = perBar > 1 ? ` Each bar is the busiest of ${perBar} neighbours.` : "";
  return html`<figure><div class="chart" style="--limit:${ofScale(1)}">${bars}</div>
<figcaption>Peak load along the hash space. ${count(over)} of ${plural(open.length, "open shard")} ${over === 1 ? "is" : "are"} over the limit, which the line marks.${each}</figcaption></figure>`;
}

function shardTable(
  result: Result,
  rows: readonly ShardResult[],
  ofScale: (load: number) => string,
): Markup {
  const [first, ...rest] = shardColumns(result) as [Column<ShardResult>, ...Column<ShardResult>[]];
  const row = (shard: ShardResult): Markup => {
    const { load = 0 } = shard;
    return html`<tr class="${exceeds(load) && "hot"}"><th scope="row">${first.cell(shard)}</th>
<td class="bar"><div style="--load:${ofScale(load)}"></div></td>
${rest.map(({ cell, isText }) => html`<td class="${isText && "text"}">${cell(shard)}</td>`)}</tr>`;
  };
  return html`<div class="scroll" tabindex="0"><table style="--limit:${ofScale(1)}">
<thead><tr><th class="text">${first.title}</th><th class="text">Peak load</th>
${rest.map(({ title, isText }) => html`<th class="${isText && "text"}">${title}</th>`)}</tr></thead>
<tbody>${rows.map(row)}</tbody>
</table></div>`;
}
