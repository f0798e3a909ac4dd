// The site's pages. Each is one file, with a policy that lets it fetch nothing.
import { createHash } from "node:crypto";

import type { Catalog } from "../page/catalog";
import { nameOn } from "./own_sources";

const SOURCE_STYLE = `:root { color-scheme: light dark; font-family: system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 18px }
pre { white-space: pre-wrap }
:target { background: Mark; color: MarkText; scroll-margin-top: 48px }`;

const escaped = (text: string): string => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const allowed = (code: string): string => `'sha256-${createHash("sha256").update(code).digest("base64")}'`;

function page(title: string, style: string, body: string, script?: string): string {
  const policy = `default-src 'none'; img-src data:; style-src ${allowed(style)}`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}${script ? `; script-src ${allowed(script)}` : ""}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>${escaped(title)}</title>
<link rel="icon" href="data:,">
<style>${style}</style>
${body}
</html>
`;
}

export function chooserPage(catalog: Catalog, style: string, script: string): string {
  const facts = JSON.stringify(catalog).replaceAll("<", "\\u003c");
  const rest = `<script type="application/json" id="catalog">${facts}</script>
<script type="module">${script}</script>
<body><noscript>This page needs JavaScript. In a terminal, <code>gangway choose</code> does the same.</noscript></body>`;
  return page("Which batch scheduler?", style, rest, script);
}

export function sourcePage(path: string, lines: string[]): string {
  const marked = lines.map((line) => {
    const name = nameOn(path, line);
    return name ? `<span id="${escaped(name)}">${escaped(line)}</span>` : escaped(line);
  });
  const heading = `<h1>${escaped(path)}</h1><p>A copy of this file of Gangway's repository.</p>`;
  return page(path, SOURCE_STYLE, `<body>${heading}<pre>${marked.join("\n")}</pre></body>`);
}
