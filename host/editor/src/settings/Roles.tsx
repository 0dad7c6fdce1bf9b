import { useState } from "react";
import { deleteRole, setRole, useRoles } from "../api/access";
import { useAction } from "../api/action";
import { queryClient } from "../api/cache";
import { ApiError } from "../api/error";
import type { Api, Permission } from "../api/model";
import { Button } from "../ui/Button";
import { DeleteButton } from "../ui/DeleteButton";
import { toggleItem } from "../ui/fields";
import { useDialog } from "../ui/FormDialog";
import { NavigationGuard } from "../ui/NavigationGuard";
import { QueryBoundary } from "../ui/QueryBoundary";
import { NameDialog } from "../ui/NameDialog";
import { showToast } from "../ui/toast";
import { SectionHeader } from "./SectionHeader";

const descriptions: Record<Permission, string> = {
  "servers.view": "View servers",
  "servers.details": "View a server's tools, resources and history",
  "servers.create": "Add servers",
  "servers.update": "Change servers",
  "servers.delete": "Delete servers",
  "servers.local": "Manage local servers, and so run any program",
  "tools.execute": "Execute tools",
  "connections.manage": "Manage connections",
  "workflows.edit": "Edit workflows",
  "workflows.run": "Run workflows",
  "environments.open": "Run in an open environment",
  approve: "Approve and deny calls",
  administer: "Administer users, roles and settings",
};

export function Roles() {
  const roles = useRoles();
  const { dialog, open, close } = useDialog();
  async function addRole(name: string) {
    if (roles.data?.some((role) => role.name === name))
      throw ApiError.invalid([{ path: "name", message: "is taken by another role" }]);
    await setRole(name, { permissions: [] });
  }
  return (
    <>
      <SectionHeader
        addLabel="Add role"
        onAdd={() => open(<NameDialog title="Add role" submitLabel="Add" submit={addRole} onClose={close} />)}
      >
        A change applies at once, to runs under way too. The role admin always has every permission.
      </SectionHeader>
      <QueryBoundary query={roles}>{(roleList) => <PermissionMatrix roles={roleList} />}</QueryBoundary>
      {dialog}
    </>
  );
}

function PermissionMatrix({ roles }: { roles: Api["Role"][] }) {
  const [edits, setEdits] = useState(new Map<string, Permission[]>());
  const getPermissions = (role: Api["Role"]) => edits.get(role.name) ?? role.permissions;
  const edited = roles.filter(
    (role) => new Set(getPermissions(role)).symmetricDifference(new Set(role.permissions)).size > 0,
  );
  const save = useAction(
    () => Promise.all(edited.map((role) => setRole(role.name, { permissions: getPermissions(role) }))),
    async () => {
      // Stale edits would overwrite another administrator's later changes.
      await queryClient.invalidateQueries({ queryKey: ["roles"] });
      setEdits((current) => (current === edits ? new Map() : current));
      showToast("Permissions saved.");
    },
    "toast",
  );
  return (
    <>
      <div className="card">
        <table className="matrix">
          <thead>
            <tr>
              <th>Permission</th>
              {roles.map(({ name }) => (
                <th key={name}>
                  {name}{" "}
                  {name !== "admin" && (
                    <DeleteButton name={name} submit={() => deleteRole(name)}>
                      A role can go only when nobody has it.
                    </DeleteButton>
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {(Object.entries(descriptions) as [Permission, string][]).map(([permission, description]) => (
              <tr key={permission}>
                <th scope="row">
                  {description} <code className="muted wide-only">{permission}</code>
                </th>
                {roles.map((role) => (
                  <td key={role.name}>
                    <input
                      type="checkbox"
                      aria-label={`${role.name}: ${description}`}
                      disabled={role.name === "admin"}
                      checked={getPermissions(role).includes(permission)}
                      onChange={() =>
                        setEdits(new Map(edits).set(role.name, toggleItem(getPermissions(role), permission)))
                      }
                    />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <div className="actions">
        <Button disabled={edited.length === 0} onClick={() => setEdits(new Map())}>
          Reset
        </Button>
        <Button variant="primary" disabled={edited.length === 0} busy={save.isPending} onClick={() => save.mutate()}>
          Save
        </Button>
      </div>
      <NavigationGuard dirty={edited.length > 0} />
    </>
  );
}
