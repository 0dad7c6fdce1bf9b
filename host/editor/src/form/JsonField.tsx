import { formatJson, tryParseJson, InvalidJson } from "../text/json";
import { useDraft } from "../ui/draft";
import type { FieldProps } from "../ui/Field";
import { TextAreaField, type ControlledProps } from "../ui/fields";

const isExpression = (text: string) => text.trimStart().startsWith("{{");

function formatValue(value: unknown): string {
  if (value instanceof InvalidJson) return value.text;
  return typeof value === "string" && isExpression(value) ? value : formatJson(value);
}

function parseValue(text: string): unknown {
  if (text.trim() === "") return undefined;
  return isExpression(text) ? text : tryParseJson(text);
}

interface Props extends FieldProps, ControlledProps<unknown> {
  placeholder?: string;
  /** Sample text that the user can insert into the empty field. */
  sample?: string;
}

/** Accepts any JSON value, or an unquoted expression. */
export function JsonField({ value, onChange, sample, help, ...rest }: Props) {
  const [text, setText] = useDraft(value, onChange, formatValue, parseValue);
  const sampleButton = sample && !text && (
    <button type="button" className="link" onClick={() => setText(formatValue(parseValue(sample)))}>
      Start from this sample
    </button>
  );
  return (
    <TextAreaField
      {...rest}
      help={
        sampleButton ? (
          <>
            {help} {sampleButton}
          </>
        ) : (
          help
        )
      }
      value={text}
      onChange={setText}
    />
  );
}
