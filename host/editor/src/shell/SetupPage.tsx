import { useState } from "react";
import { Navigate, useLocation } from "react-router";
import { useAction } from "../api/action";
import { ApiError } from "../api/error";
import { setUp, useSession } from "../api/session";
import { Button } from "../ui/Button";
import { SecretField, TextField } from "../ui/fields";
import { Form } from "../ui/Form";
import { QueryBoundary } from "../ui/QueryBoundary";
import { AuthLayout } from "./AuthLayout";

export function SetupPage() {
  const code = useLocation().hash.slice(1);
  return (
    <QueryBoundary query={useSession()}>
      {({ needsSetup }) => (needsSetup && code ? <SetupForm code={code} /> : <Navigate to="/" replace />)}
    </QueryBoundary>
  );
}

function SetupForm({ code }: { code: string }) {
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const [confirmation, setConfirmation] = useState("");
  const setup = useAction(async () => {
    if (confirmation !== password)
      throw ApiError.invalid([{ path: "again", message: "is not the same as the password" }]);
    return setUp({ code, user, password });
  });
  return (
    <AuthLayout title="Create the administrator" summary="This link works once. You can add other users afterwards.">
      <Form
        action={setup}
        buttons={
          <Button type="submit" variant="primary" busy={setup.isPending}>
            Create and log in
          </Button>
        }
      >
        <TextField
          label="User name"
          path="name"
          autoComplete="username"
          autoCapitalize="none"
          value={user}
          onChange={setUser}
        />
        <SecretField label="Password" path="password" value={password} onChange={setPassword} />
        <SecretField label="Password again" path="again" value={confirmation} onChange={setConfirmation} />
      </Form>
    </AuthLayout>
  );
}
