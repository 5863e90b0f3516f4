/** The fields that were given. In options and arguments, undefined means "not given". */
export const given = <Fields extends object>(fields: Fields | undefined): Fields =>
  Object.fromEntries(Object.entries(fields ?? {}).filter(([, value]) => value !== undefined)) as Fields;

/** What `override` gives, on top of `base`. */
export const merged = <Base extends object, Override extends object>(
  base: Base | undefined,
  override: Override | undefined,
): Base & Override => ({ ...base, ...given(override) }) as Base & Override;
