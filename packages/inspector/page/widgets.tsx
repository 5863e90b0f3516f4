import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { StepChange } from "../inspection.ts";
import { useInspector } from "./context.ts";
import { urlOf } from "./place.ts";
import { number, share } from "./words.ts";

const PAGE = 50;
const LONG_TEXT = 20_000;

interface DisclosureProps {
  readonly class: string;
  readonly summary: ComponentChildren;
  readonly open?: boolean;
  /** Called only while it is open, so that what is closed costs nothing. */
  readonly children: () => ComponentChildren;
}

export function Disclosure({ summary, children, open = false, class: name }: DisclosureProps): VNode {
  const [isOpen, setOpen] = useState(open);
  return (
    <details class={name} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div class="inside">{children()}</div>}
    </details>
  );
}

/** A list that is drawn a page at a time. */
export function Paged<A>({ items, children }: { items: readonly A[]; children: (item: A) => VNode }): VNode {
  const [length, setLength] = useState(PAGE);
  return (
    <>
      {items.slice(0, length).map(children)}
      {items.length > length && (
        <button type="button" class="more" onClick={() => setLength(length * 3)}>
          Show more ({number(items.length - length)} left)
        </button>
      )}
    </>
  );
}

interface StepLinkProps {
  readonly step: number;
  readonly focus?: number;
  readonly children?: ComponentChildren;
}

export function StepLink({ step, focus, children = `step ${number(step)}` }: StepLinkProps): VNode {
  const { place, jump } = useInspector();
  const follow = (event: MouseEvent): void => {
    event.preventDefault();
    jump(step, focus);
  };
  return (
    <a href={urlOf({ ...place, step, focus })} onClick={follow}>
      {children}
    </a>
  );
}

export function WindowTag({ id }: { id: string }): VNode {
  return <bdi class={`window w${useInspector().model.colour.get(id)}`}>{id}</bdi>;
}

export const StepSize = ({ step: { tokens, cached, reported, full } }: { step: StepChange }): VNode => (
  <span class="size muted">
    <b>{number(tokens)}</b> tokens, {share(cached, tokens)} cached ({reported ? "as reported" : "estimated"}) · full
    history {number(full)}
  </span>
);

/** Control codes, which a browser would draw as nothing, as their Unicode pictures. */
const visible = (text: string): string =>
  text.replace(/[^\P{Cc}\n\r\t\x7f-\x9f]/gu, (code) => String.fromCharCode(0x2400 + code.charCodeAt(0)));

/** Text from the log, with the search's words marked. */
export function Marked({ text }: { text: string }): VNode {
  const { query } = useInspector();
  const pieces = query ? visible(text).split(query.any) : [visible(text)];
  return <bdi>{pieces.map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}</bdi>;
}

export function Block({ text, label }: { text: string; label?: ComponentChildren }): VNode {
  const { query } = useInspector();
  const [isWhole, setWhole] = useState(false);
  const length = isWhole ? text.length : LONG_TEXT + Math.max(0, query ? text.search(query.phrase) : 0);
  return (
    <div class="block">
      {label && <div class="label">{label}</div>}
      <pre>
        <Marked text={text.slice(0, length)} />
      </pre>
      {text.length > length && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          Show all {number(text.length)} characters
        </button>
      )}
    </div>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }): VNode => <p class="empty muted">{children}</p>;
