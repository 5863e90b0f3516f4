/** A provider's error. `rule` is a stable name for tests to match; the message is the provider's wording. */
export class Refusal extends Error {
  readonly rule: string;
  readonly status: number;
  /** Further fields of the error object, such as `code`. */
  readonly fields: object;

  constructor(rule: string, message: string, status = 400, fields: object = {}) {
    super(message);
    this.rule = rule;
    this.status = status;
    this.fields = fields;
  }
}

export function refuse(rule: string, message: string, status?: number, fields?: object): never {
  throw new Refusal(rule, message, status, fields);
}

export function openAiErrorBody({ message, status, fields }: Refusal) {
  const type = status === 429 ? "rate_limit_error" : status >= 500 ? "server_error" : "invalid_request_error";
  return { error: { message, type, param: null, code: status === 429 ? "rate_limit_exceeded" : null, ...fields } };
}
