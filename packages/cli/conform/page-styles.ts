export const PAGE_STYLES = `
main { max-width: 920px; margin: 0 auto; padding: 32px 16px 48px; display: grid; gap: 16px; }
main > *, .verdict > * { min-width: 0; overflow-wrap: anywhere; }
h1 { font-size: 26px; }
h2 { font-size: 17px; }
h3 { font-size: 14px; margin: 22px 0 6px; }
p { margin: 4px 0 0; }
ul { margin: 8px 0; padding-left: 20px; }
.card { padding: 18px 20px; }
.verdict { display: grid; grid-template-columns: repeat(auto-fit, minmax(260px, 1fr)); gap: 16px; }
.verdict h2 { font-size: 20px; }
.check { border-top: 1px solid var(--line); }
.check > summary {
  display: grid; grid-template-columns: 16px 1fr 56px 130px 64px; gap: 10px; align-items: center;
  padding: 6px 4px; font-variant-numeric: tabular-nums;
}
.check > summary:hover, .check[open] { background: var(--sunken); }
.check > summary > :nth-child(n + 3) { text-align: right; white-space: nowrap; }
.check > summary code { display: block; }
svg { display: block; width: 100%; fill: currentColor; }
.track { stroke: var(--muted); stroke-width: 0.6; }
.range { stroke: currentColor; stroke-width: 6; stroke-linecap: round; opacity: 0.3; }
.scroll { overflow-x: auto; margin-top: 8px; }
table { width: 100%; border-collapse: collapse; overflow-wrap: normal; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 10px; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th { color: var(--muted); font-weight: 500; white-space: nowrap; }
tbody tr:last-child td { border-bottom: 0; }
.figures :is(td, th):not(:first-child) { text-align: right; }
.figures td:first-child, .evidence td:first-child { white-space: nowrap; }
.runs :is(td, th):is(:nth-child(2), :last-child) { text-align: left; }
details:not(.check) { margin-top: 8px; }
dl { gap: 4px 20px; margin: 10px 0 0; }
@media (max-width: 600px) {
  .check > summary { grid-template-columns: 16px 1fr 44px; }
  .check > summary > :nth-child(n + 4) { display: none; }
}
`;
