/** Files that a command plainly writes, and the words that do so, such as `sed -i`. */
export interface ShellWrite {
  readonly how: string;
  readonly paths: readonly string[];
}

interface ShellInfo {
  readonly kind: "read" | "search" | "command";
  readonly files: readonly string[];
  readonly changesFiles: boolean;
  readonly shellWrite: ShellWrite | undefined;
  readonly printsFiles: boolean;
  readonly actsOutside: boolean;
  /** If so, the command from that step on. */
  readonly act: string | undefined;
}

const FILE_NAME = /(?<![\w@+-])[\w@+-]+(?:\.[\w-]+){0,8}\.[A-Za-z][A-Za-z0-9]{0,5}\b(?![(/])/g;
/** In UTF-16 units. What a long command does shows at its start. */
const SCANNED = 600;
const QUOTED = /'[^']*'|"[^"]*"/g;
const LOOKS =
  /^(?:do |then )?(?:cd|cat|sed -n|head|tail|nl|rg|grep|ls|find|wc|echo|printf|pwd|sort|for|done|true|git (?:log|show|diff|status|grep))\b/;
const PRINTS_FILE = /(?:^|[;&\n]\s*|do )(?:cat|sed -n|head|nl)\s/;
const WRITES = /(?<![\d&=-])>(?!&|\s*\/dev\/null)|<<|\bsed -i|\btee\b|\s-delete\b/;
/** A step that edits the one file which it names last, as against one that saves a program's output. */
const WRITES_FILE = /^(?:(sed -i)\S* .*'' |(cat|echo|printf) (?:[^>]* )?(>>?) ?)([\w~./@+-]*\w\.\w+)(?: *<<.*)?$/;
const ACTS_OUTSIDE =
  /\b(?:send\w*|mailx?|deploy|git push|(?:npm|cargo) publish|gh \w+ (?:create|comment|merge|close)|(?:kubectl|terraform) (?:apply|delete|destroy))(?![\w/-])|\bcurl\b.* (?:-X ?(?:POST|PUT|PATCH|DELETE)|-d|--data)\b/;

export const filesNamedIn = (text: string): string[] => [...new Set(text.match(FILE_NAME))];

const stepsOf = (command: string): string[] =>
  command
    .split(/[;&|\n]+/)
    .map((step) => step.trim())
    .filter((step) => step.length > 1);

function writeIn(bare: string): ShellWrite | undefined {
  const beforeDocument = bare.replace(/(<<.*)\n[\s\S]*/, "$1");
  const writes = stepsOf(beforeDocument).flatMap((step) => {
    const [, sed, printer, arrow, path] = WRITES_FILE.exec(step) ?? [];
    return path ? { how: sed ?? `${printer} ${arrow}`, path } : [];
  });
  const how = [...new Set(writes.map((write) => write.how))].join(", ");
  return how ? { how, paths: writes.map(({ path }) => path) } : undefined;
}

/** What a shell command does. One that only looks at things is a read or a search like any other. */
export function shellInfo(command: string): ShellInfo {
  const start = command.slice(0, SCANNED);
  const bare = start.replace(QUOTED, "''");
  const changesFiles = WRITES.test(bare);
  const steps = stepsOf(bare);
  const onlyLooks = !changesFiles && steps.length > 0 && steps.every((step) => LOOKS.test(step));
  const actsOutside = !onlyLooks && !changesFiles && ACTS_OUTSIDE.test(bare);
  const printsFiles = PRINTS_FILE.test(bare);
  const look = printsFiles ? "read" : "search";
  const act = actsOutside ? start.slice(Math.max(0, start.search(ACTS_OUTSIDE))) : undefined;
  return {
    kind: onlyLooks ? look : "command",
    files: filesNamedIn(start),
    changesFiles,
    shellWrite: changesFiles ? writeIn(bare) : undefined,
    printsFiles,
    actsOutside,
    act,
  };
}
