import { createHash } from "node:crypto";
import { BASE_STYLES } from "./styles.ts";

/** Text that stays text, between tags or in a quoted attribute. */
export const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

export interface HtmlDocument {
  readonly title: string;
  /** Markup, in which all outside text has been through `escapeHtml`. */
  readonly body: string;
  /** Added to the base styles. The policy refuses `style` attributes. */
  readonly style?: string;
  readonly script?: string;
}

const allowing = (source: string): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

/** A page that stands alone. Its policy lets it load nothing, and run no script or style but its own. */
export function htmlDocument({ title, body, style = "", script }: HtmlDocument): string {
  const styles = BASE_STYLES + style;
  const policy = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    `style-src ${allowing(styles)}`,
    ...(script ? [`script-src ${allowing(script)}`] : []),
  ];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeHtml(title)}</title>
<style>${styles}</style>
</head>
<body>
${body}
${script ? `<script type="module">${script}</script>` : ""}
</body>
</html>
`;
}
