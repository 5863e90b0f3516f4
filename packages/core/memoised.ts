/** What `make` gave the first time that this key was seen. */
export function memoised<Key extends object, Value>(cache: WeakMap<Key, Value>, key: Key, make: () => Value): Value {
  const known = cache.get(key);
  if (known) return known;
  const value = make();
  cache.set(key, value);
  return value;
}
