import { Navigate, NavLink, useParams } from "react-router";
import { useCanSeeConnections } from "../api/connections";
import { usePermission } from "../api/session";
import { capitalize } from "../text/format";
import { Forbidden } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { Account } from "./Account";
import { Connections } from "./Connections";
import { Environments } from "./Environments";
import { General } from "./General";
import { Roles } from "./Roles";
import { Tokens } from "./Tokens";
import { Users } from "./Users";

export function SettingsPage() {
  const { section } = useParams();
  const isAdmin = usePermission("administer");
  const sections = [
    { key: "connections", Screen: Connections, allowed: useCanSeeConnections() },
    { key: "users", Screen: Users, allowed: isAdmin },
    { key: "roles", Screen: Roles, allowed: isAdmin },
    { key: "tokens", Screen: Tokens, allowed: true },
    { key: "environments", Screen: Environments, allowed: isAdmin },
    { key: "general", Screen: General, allowed: isAdmin },
    { key: "account", Screen: Account, allowed: true },
  ];
  const allowedSections = sections.filter(({ allowed }) => allowed);
  const current = sections.find(({ key }) => key === section);
  if (!current) return <Navigate to={`/settings/${allowedSections[0]?.key}`} replace />;
  return (
    <Page title="Settings">
      <nav className="tabs" aria-label="Settings">
        {allowedSections.map(({ key }) => (
          <NavLink key={key} to={`/settings/${key}`}>
            {capitalize(key)}
          </NavLink>
        ))}
      </nav>
      {current.allowed ? <current.Screen /> : <Forbidden>You may not see the {current.key} settings.</Forbidden>}
    </Page>
  );
}
