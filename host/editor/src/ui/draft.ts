import { useState } from "react";
import { isJsonEqual } from "../text/json";

/**
 * Preserves raw input, such as blank lines or spacing, while it still parses to value. An external change to value
 * replaces the draft.
 */
export function useDraft<Value, Draft>(
  value: Value,
  onChange: (value: Value) => void,
  format: (value: Value) => Draft,
  parse: (draft: Draft) => Value,
): [Draft, (draft: Draft) => void] {
  const [state, setState] = useState<{ draft: Draft; value: Value }>();
  return [
    state && isJsonEqual(state.value, value) ? state.draft : format(value),
    (draft) => {
      const parsed = parse(draft);
      setState({ draft, value: parsed });
      onChange(parsed);
    },
  ];
}
