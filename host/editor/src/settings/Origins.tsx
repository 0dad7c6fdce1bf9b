import { useState } from "react";
import { allowOrigin, denyOrigin, useOrigins } from "../api/access";
import { useAction } from "../api/action";
import { Button } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { QueryBoundary } from "../ui/QueryBoundary";

export function Origins() {
  const [originInput, setOriginInput] = useState("");
  const allow = useAction(
    () => allowOrigin(originInput),
    () => setOriginInput(""),
  );
  return (
    <section className="card padded stack tight">
      <h2>Private addresses</h2>
      <p className="muted">
        Only administrators reach loopback and private addresses, unless the server is registered or its origin is
        listed here.
      </p>
      <QueryBoundary query={useOrigins()}>
        {(origins) =>
          origins.map(({ origin, allowedBy }) => (
            <div key={origin} className="row">
              <code className="grow clip">{origin}</code>
              <span className="muted">allowed by {allowedBy}</span>
              <DeleteButton submitLabel="Remove" name={origin} submit={() => denyOrigin(origin)}>
                Only administrators will reach it.
              </DeleteButton>
            </div>
          ))
        }
      </QueryBoundary>
      <Form
        action={allow}
        buttons={
          <Button type="submit" disabled={!originInput} busy={allow.isPending}>
            Allow
          </Button>
        }
      >
        <TextField
          label="Origin"
          path="origin"
          placeholder="http://127.0.0.1:11434"
          value={originInput}
          onChange={setOriginInput}
        />
      </Form>
    </section>
  );
}
