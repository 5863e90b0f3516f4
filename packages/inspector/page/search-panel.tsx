import { Fragment, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Message } from "../inspection.ts";
import { useInspector } from "./context.ts";
import { MessageBody } from "./rows.tsx";
import { passageOf, search } from "./search.ts";
import { textOf } from "./text.ts";
import { type Loss, type Span, traceMessage, traceWords } from "./trace.ts";
import { Disclosure, Empty, Marked, Paged, StepLink, WindowTag } from "./widgets.tsx";
import { count, number, reasonOf, speakerOf } from "./words.ts";

const SPANS_NAMED = 6;

export function SearchPanel(): VNode {
  const { model, query } = useInspector();
  const hits = useMemo(() => (query ? search(model, query) : []), [model, query]);
  const spans = useMemo(() => (query && !query.id ? traceWords(model, query) : undefined), [model, query]);
  if (!query) {
    return (
      <Empty>
        Did the agent forget something? Search for it above. Each message shows the steps that saw it, and the rewrite
        that hid it.
      </Empty>
    );
  }
  if (hits.length === 0 && !spans?.length) return <Empty>No message holds all of these words.</Empty>;
  return (
    <>
      {spans && (
        <section class="entry">
          <p>
            {spans.length > 0 ? "These words were in view, in some form, at " : "These words were never in view"}
            <Spans spans={spans} />.
          </p>
          <Strip spans={spans} />
        </section>
      )}
      <h3>{count(hits.length, "message")}</h3>
      <Paged key={query.phrase.source} items={hits}>
        {(message) => <Hit key={message.id} message={message} open={message.id === query.id} />}
      </Paged>
    </>
  );
}

function Hit({ message, open }: { message: Message; open: boolean }): VNode {
  const { query } = useInspector();
  const summary = (
    <>
      <span class="line">
        <code class="id">#{message.id}</code>
        <bdi class="name">{speakerOf(message)}</bdi>
        <WindowTag id={message.window} />
        <span class="tokens">{message.step > 0 ? `step ${number(message.step)}` : "start"}</span>
      </span>
      <span class="passage">
        <Marked text={passageOf(textOf(message), query)} />
      </span>
    </>
  );
  return (
    <Disclosure class={`hit k-${message.role}`} summary={summary} open={open}>
      {() => <Story message={message} />}
    </Disclosure>
  );
}

/** Which steps saw a message, and why the others did not. */
function Story({ message }: { message: Message }): VNode {
  const { model } = useInspector();
  const { id } = message;
  const { spans, losses, elsewhere } = useMemo(() => traceMessage(model, id), [model, id]);
  const [whole, partial] = [spans.filter((s) => s.sight === "whole"), spans.filter((s) => s.sight === "partial")];
  return (
    <>
      <Strip spans={spans} />
      <ul class="story">
        {spans.length === 0 && <li>No request held it.</li>}
        {message.logOnly && <li>It repeats the system prompt, or came after its call was closed.</li>}
        {whole.length > 0 && (
          <li>
            <b class="good">In view</b> at <Spans spans={whole} focus={id} />.
          </li>
        )}
        {partial.length > 0 && (
          <li>
            <b class="warn">Shortened</b> at <Spans spans={partial} focus={id} />: it was too long, or repeated other
            text in view.
          </li>
        )}
        <Paged items={losses}>{(loss) => <LossItem key={loss.step} loss={loss} />}</Paged>
        {elsewhere.length > 0 && (
          <li>
            <b>Out of sight</b> at <Spans spans={elsewhere} />, when another window was active.
          </li>
        )}
      </ul>
      <Disclosure class="group" summary={`The whole message, of ${count(message.tokens, "token")}`}>
        {() => <MessageBody message={message} />}
      </Disclosure>
    </>
  );
}

function LossItem({ loss: { step, sight, rewrite, fold } }: { loss: Loss }): VNode {
  const { model } = useInspector();
  // A rewrite's folds may follow its checkpoint, and then stand on their own.
  const checkpoint = (fold?.id ?? 0) < (rewrite?.checkpoint ?? 0) ? rewrite?.checkpoint : undefined;
  const cover = checkpoint ? " by a checkpoint" : fold ? ` by fold f${fold.id}` : "";
  return (
    <li>
      <b class="bad">{sight === "absent" ? "Hidden" : "Cut short"}</b> at{" "}
      <StepLink step={step} focus={checkpoint ?? fold?.id} />
      {cover}. {rewrite && reasonOf(model, rewrite)}
    </li>
  );
}

function Spans({ spans, focus }: { spans: readonly Span[]; focus?: number }): VNode {
  const isOne = spans.length === 1 && spans[0]?.first === spans[0]?.last;
  const link = (step: number): VNode => (
    <StepLink step={step} focus={focus}>
      {number(step)}
    </StepLink>
  );
  return (
    <>
      {spans.slice(0, SPANS_NAMED).map(({ first, last }, at) => (
        <Fragment key={first}>
          {at > 0 ? "; " : isOne ? "step " : "steps "}
          {link(first)}
          {last > first && <>–{link(last)}</>}
        </Fragment>
      ))}
      {spans.length > SPANS_NAMED && ` and ${count(spans.length - SPANS_NAMED, "more span")}`}
    </>
  );
}

/** The spans along the whole run, with the current step. The words beside it say the same. */
function Strip({ spans }: { spans: readonly Span[] }): VNode {
  const { model, place } = useInspector();
  const across = (steps: number): string => `${(100 * steps) / model.steps.length}%`;
  return (
    <div class="strip" aria-hidden="true">
      {spans.map(({ first, last, sight }) => (
        <span key={first} class={sight} style={{ left: across(first - 1), width: across(last - first + 1) }} />
      ))}
      <span class="now" style={{ left: across(place.step - 0.5) }} />
    </div>
  );
}
