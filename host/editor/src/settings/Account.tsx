import { LogOut } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import { changePassword, logOut, useActor } from "../api/session";
import { Button } from "../ui/Button";
import { SecretField, SelectField } from "../ui/fields";
import { Form } from "../ui/Form";
import { useLocalStorage } from "../ui/localStorage";
import { showToast } from "../ui/toast";

const themes = [
  { value: "system", label: "As the system" },
  { value: "light", label: "Light" },
  { value: "dark", label: "Dark" },
];

export function Account() {
  const { user, role } = useActor();
  const [theme, setTheme] = useLocalStorage("theme", "system");
  const [passwords, setPasswords] = useState({ current: "", password: "" });
  const bindField = (key: keyof typeof passwords) => ({
    path: key,
    value: passwords[key],
    onChange: (text: string) => setPasswords({ ...passwords, [key]: text }),
  });
  // A full page load clears this user's data from memory.
  const logout = useAction(logOut, () => new Promise(() => location.assign("/")), "toast");
  const change = useAction(
    () => changePassword(passwords),
    () => {
      setPasswords({ current: "", password: "" });
      showToast("Password changed. Your other logins have ended.");
    },
  );
  return (
    <>
      <div className="card padded stack">
        <div className="row">
          <p className="grow">
            You are <strong>{user}</strong>, with the role <strong>{role}</strong>.
          </p>
          <Button icon={LogOut} busy={logout.isPending} onClick={() => logout.mutate()}>
            Log out
          </Button>
        </div>
        <SelectField label="Theme" className="input fit" options={themes} value={theme} onChange={setTheme} />
      </div>
      <div className="card padded">
        <Form
          action={change}
          buttons={
            <Button type="submit" busy={change.isPending}>
              Change password
            </Button>
          }
        >
          <div className="columns">
            <SecretField label="Current password" autoComplete="current-password" {...bindField("current")} />
            <SecretField label="New password" {...bindField("password")} />
          </div>
        </Form>
      </div>
    </>
  );
}
