import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Fold, Message, Part, ShownMessage, ShownText } from "../inspection.ts";
import { useInspector } from "./context.ts";
import { foldsUnder } from "./model.ts";
import { matches, passageOf } from "./search.ts";
import { byField, textOf } from "./text.ts";
import { sightOf } from "./trace.ts";
import { Block, Disclosure, Marked, Paged } from "./widgets.tsx";
import { count, number, speakerOf } from "./words.ts";

const NAMES: Record<ShownText["kind"], string> = {
  tools: "tools",
  system: "system",
  header: "header",
  record: "state record",
  context: "context",
  late: "late result",
  quotes: "user, quoted",
  fold: "fold",
  checkpoint: "checkpoint",
};

interface RowProps {
  /** Chooses its colour. */
  readonly kind: string;
  readonly id: string;
  readonly name: string;
  readonly text: string;
  readonly tokens: number;
  readonly badges?: ComponentChildren;
  readonly open?: boolean;
  readonly focused?: boolean;
  readonly children: () => ComponentChildren;
}

function Row({ kind, id, name, text, tokens, badges, open, focused, children }: RowProps): VNode {
  const { query } = useInspector();
  const summary = (
    <>
      <code class="id">{id}</code>
      <bdi class="name">{name}</bdi>
      <span class="gist">
        <Marked text={passageOf(text, query && matches(query, text) ? query : undefined)} />
      </span>
      {badges}
      <span class="tokens">{number(tokens)}</span>
    </>
  );
  return (
    <Disclosure class={`row k-${kind}${focused ? " focused" : ""}`} summary={summary} open={open || focused}>
      {children}
    </Disclosure>
  );
}

export function MessageBody({ message, part }: { message: Message; part?: ShownMessage }): VNode {
  const { reasoning, text, calls, results, mediaTokens } = message;
  const thought = part?.voided ? "Reasoning, voided by a rewrite: some dialects leave it out" : "Reasoning";
  return (
    <>
      {reasoning && <Block label={thought} text={reasoning} />}
      {results.map((result, at) => (
        <Block key={at} label={results.length > 1 ? result.tool : ""} text={part?.shown?.[at] ?? result.text} />
      ))}
      {text && <Block text={text} />}
      {calls.map((call, at) => (
        <CallBlock key={at} call={call} />
      ))}
      {mediaTokens > 0 && <p class="muted">With media or opaque items of about {count(mediaTokens, "token")}.</p>}
    </>
  );
}

function CallBlock({ call }: { call: Message["calls"][number] }): VNode {
  const [isExact, setExact] = useState(false);
  const label = (
    <>
      Calls <bdi>{call.name}</bdi>
      <button type="button" class="more" onClick={() => setExact(!isExact)}>
        {isExact ? "Show by field" : "Show as written"}
      </button>
    </>
  );
  return <Block label={label} text={isExact ? call.arguments : byField(call.arguments)} />;
}

interface MessageRowProps extends Pick<RowProps, "badges" | "open" | "focused"> {
  readonly id: number;
  /** How a view showed it. Without this, the original. */
  readonly part?: ShownMessage;
}

export function MessageRow({ id, part, badges, ...state }: MessageRowProps): VNode | null {
  const { model, searchFor } = useInspector();
  const message = model.message.get(id);
  if (!message) return null;
  const allBadges = (
    <>
      {message.refusal && <span class="badge bad">{message.refusal}</span>}
      {message.pin && <span class="badge">{message.pin}</span>}
      {part?.cut && <span class="badge warn">shortened</span>}
      {badges}
    </>
  );
  const heading = { kind: message.role, id: `#${id}`, name: speakerOf(message), tokens: (part ?? message).tokens };
  return (
    <Row {...heading} {...state} text={textOf(message, part?.shown)} badges={allBadges}>
      {() => (
        <>
          <MessageBody message={message} part={part} />
          {part?.cut && (
            <Disclosure class="group" summary={`The original, of ${count(message.tokens, "token")}`}>
              {() => <MessageBody message={message} />}
            </Disclosure>
          )}
          {part?.folds?.map((fold) => (
            <Originals key={fold} fold={model.fold.get(fold)} />
          ))}
          <button type="button" class="more" onClick={() => searchFor(`#${id}`)}>
            When was #{id} in view?
          </button>
        </>
      )}
    </Row>
  );
}

export function Originals({ fold }: { fold?: Fold }): VNode | null {
  if (!fold) return null;
  const { id, messages } = fold;
  const summary = `Originals of f${id}: ${count(messages.length, "message")}, #${messages[0]} to #${messages.at(-1)}`;
  return (
    <Disclosure class="group" summary={summary}>
      {() => <Paged items={messages}>{(id) => <MessageRow key={id} id={id} />}</Paged>}
    </Disclosure>
  );
}

export function CheckpointOriginals({ id, span }: Pick<ShownText, "id" | "span">): VNode {
  const { model } = useInspector();
  const checkpoint = model.checkpoint.get(id);
  const folds = checkpoint ? foldsUnder(model, checkpoint, span) : [];
  return <Paged items={folds}>{(fold) => <Originals key={fold.id} fold={fold} />}</Paged>;
}

/** Whether a part is, shows or carries the message, fold or checkpoint with this id. */
export const holds = (part: Part, id: number): boolean =>
  id > 0 && (sightOf(part, id) !== "absent" || (part.kind === "message" ? !!part.folds?.includes(id) : part.id === id));

export function PartRow({ part, ...state }: { part: Part } & Pick<RowProps, "badges" | "focused">): VNode {
  const { model } = useInspector();
  if (part.kind === "message") return <MessageRow id={part.id} part={part} {...state} />;
  const { kind, id, text, tokens } = part;
  const gist = part.names?.join(", ") ?? text.replace(/^<casement-\w+>|<\/casement-\w+>$/g, "");
  return (
    <Row kind={kind} id={kind === "fold" ? `f${id}` : ""} name={NAMES[kind]} text={gist} tokens={tokens} {...state}>
      {() => (
        <>
          <Block text={text} />
          {kind === "fold" && <Originals fold={model.fold.get(id)} />}
          {kind === "checkpoint" && <CheckpointOriginals id={id} span={part.span} />}
        </>
      )}
    </Row>
  );
}
