interface ShellInfo {
  readonly kind: "read" | "search" | "command";
  readonly files: readonly string[];
  readonly changesFiles: boolean;
  readonly printsFiles: boolean;
  readonly actsOutside: boolean;
  readonly act: string | undefined;
  readonly mayUndo: boolean;
  readonly mayDiscard: boolean;
}

const FILE_NAME = /(?<![\w@+-])[\w@+-]+(?:\.[\w-]+){0,8}\.[A-Za-z][A-Za-z0-9]{0,5}\b(?![(/])/g;
/** In UTF-16 units. What a long command does shows at its start. */
const SCANNED = 600;
const QUOTED = /'[^']*'|"[^"]*"/g;
const LOOKS =
  /^(?:do |then )?(?:cd|cat|sed -n|head|tail|nl|rg|grep|ls|find|wc|echo|printf|pwd|sort|for|done|true|git (?:log|show|diff|status|grep))\b/;
const PRINTS_FILE = /(?:^|[;&\n]\s*|do )(?:cat|sed -n|head|nl)\s/;
const WRITES = /(?<![\d&=-])>(?!&|\s*\/dev\/null)|<<|\bsed -i|\btee\b|\s-delete\b/;
const UNDOES = /\b(?:git (?:checkout|restore)|rm|mv|cp) /;
const DISCARDS = /\bgit (?:-C \S+ )?(?:checkout|switch|restore|reset|revert|clean|stash)\b(?! (?:list|show)\b)/;
const ACTS_OUTSIDE =
  /\b(?:send\w*|mailx?|deploy|git push|(?:npm|cargo) publish|gh \w+ (?:create|comment|merge|close)|(?:kubectl|terraform) (?:apply|delete|destroy))(?![\w/-])|\bcurl\b.* (?:-X ?(?:POST|PUT|PATCH|DELETE)|-d|--data)\b/;

export const filesNamedIn = (text: string): string[] => [...new Set(text.match(FILE_NAME))];

/** What a shell command does. One that only looks at things is a read or a search like any other. */
export function shellInfo(command: string): ShellInfo {
  const start = command.slice(0, SCANNED);
  const bare = start.replace(QUOTED, "''");
  const changesFiles = WRITES.test(bare);
  const steps = bare
    .split(/[;&|\n]+/)
    .map((step) => step.trim())
    .filter((step) => step.length > 1);
  const onlyLooks = !changesFiles && steps.length > 0 && steps.every((step) => LOOKS.test(step));
  const actsOutside = !onlyLooks && !changesFiles && ACTS_OUTSIDE.test(bare);
  const printsFiles = PRINTS_FILE.test(bare);
  const look = printsFiles ? "read" : "search";
  return {
    kind: onlyLooks ? look : "command",
    files: filesNamedIn(start),
    changesFiles,
    printsFiles,
    actsOutside,
    act: actsOutside ? start.slice(Math.max(0, start.search(ACTS_OUTSIDE))) : undefined,
    mayUndo: !onlyLooks && UNDOES.test(bare),
    mayDiscard: DISCARDS.test(bare),
  };
}
