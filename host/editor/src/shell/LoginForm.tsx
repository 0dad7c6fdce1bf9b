import { useState } from "react";
import { useAction } from "../api/action";
import { logIn } from "../api/session";
import { Button } from "../ui/Button";
import { SecretField, TextField } from "../ui/fields";
import { Form } from "../ui/Form";

/** If lockedUser is set, only that user can log in, because the page behind the form contains their data. */
export function LoginForm({ lockedUser }: { lockedUser?: string }) {
  const [user, setUser] = useState(lockedUser ?? "");
  const [password, setPassword] = useState("");
  const login = useAction(() => logIn({ user, password }));
  return (
    <Form
      action={login}
      buttons={
        <Button type="submit" variant="primary" busy={login.isPending}>
          Log in
        </Button>
      }
    >
      <TextField
        label="User name"
        path="user"
        autoComplete="username"
        autoCapitalize="none"
        disabled={lockedUser !== undefined}
        value={user}
        onChange={setUser}
      />
      <SecretField
        label="Password"
        path="password"
        autoComplete="current-password"
        value={password}
        onChange={setPassword}
      />
    </Form>
  );
}
