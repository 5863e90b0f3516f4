import { InvalidInput } from "../protocol/errors.ts";
import { mapStrings } from "../protocol/json.ts";
import { compose } from "./compose.ts";
import { dialects } from "./dialects.ts";
import type { Format, StoredFormatName } from "./format.ts";
import { type Grammar, say } from "./grammar.ts";
import { checkShape } from "./shape.ts";

export function defineFormat<Name extends StoredFormatName>(grammar: Grammar & { readonly name: Name }): Format<Name> {
  const { name, group, read, usage, result, toolName, withParameters, tool } = grammar;
  const byName = new Map(Object.entries(dialects[name]));
  const names = [...byName.keys()];
  return {
    name,
    check: (item, place) => checkShape(item, place, grammar.expectations),
    group,
    read,
    usage,
    say,
    result,
    toolName,
    withParameters,
    tool,
    dialects: names,
    request(view, dialectName) {
      const dialect = byName.get(dialectName);
      if (!dialect) {
        const problem = `${name} has no dialect "${dialectName}"; use one of ${names.join(", ")}`;
        throw new InvalidInput({ place: "dialect", problem });
      }
      const fields = grammar.fields(compose(view, grammar, dialect), view, dialect);
      // Providers refuse half a character, and a stored one would be in every later request.
      return view.engaged ? mapStrings(fields, (text) => text.toWellFormed()) : fields;
    },
  };
}
