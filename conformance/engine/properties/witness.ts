import type { Message, Request } from "../driver.ts";

/** The words that mark a round's or a user's text, as `Reference.fresh` makes them. */
const MARK = /\b(?:round|said)\d+x\b/g;

export const marksIn = (text: string): string[] => text.match(MARK) ?? [];

export interface Said {
  readonly mark: string;
  readonly text: string;
  /** The window that it is scoped to, if any. */
  readonly only: string | undefined;
}

export interface Round {
  readonly window: string;
  /** It is in the reply's text, and in the host's results. */
  readonly mark: string;
  readonly reply: Message;
  /** The ids of the reply and of the host's results. */
  readonly ids: string[];
}

/** What has happened to one window. */
export interface Past {
  /** Its last request, with the counts of rewrites and of visits at that time. */
  last?: { readonly request: Request; readonly rewrites: number; readonly visit: number };
  /** Its newest round, until that has been sent or the host has asked to hide something. */
  unseen?: Round;
  /** The marks that a read tool has brought into it. */
  readonly read: Set<string>;
}

/** All that a test has put into a conversation, by which requests and folds are judged. */
export class Witness {
  readonly history: Message[] = [];
  readonly byId = new Map<string, Message>();
  readonly said: Said[] = [];
  readonly rounds: Round[] = [];
  /** The results that are pinned now, by id. */
  readonly pins = new Map<string, { readonly window: string; readonly text: string }>();
  /** Changes of the system prompt, each of which rewrites every window. */
  setups = 0;
  tools: Request["tools"];
  readonly #windows = new Map<string, Past>();

  pastOf(window: string): Past {
    const past = this.#windows.get(window) ?? { read: new Set() };
    this.#windows.set(window, past);
    return past;
  }

  add(messages: readonly Message[], ids: readonly string[]): void {
    this.history.push(...messages);
    for (const [at, message] of messages.entries()) this.byId.set(ids[at] ?? "", message);
  }

  /** A call that follows a switch may ask to hide another window's newest round. */
  excuseAllBut(window: string): void {
    for (const [id, past] of this.#windows) if (id !== window) past.unseen = undefined;
  }

  /** The user's messages that a window may see. */
  saidTo(window: string): Said[] {
    return this.said.filter(({ only }) => (only ?? window) === window);
  }
}
