import {
  CircleUser,
  Hand,
  History,
  ListChecks,
  type LucideIcon,
  MessageSquare,
  Server,
  Settings,
  Workflow,
} from "lucide-react";
import type { ReactNode } from "react";
import { Link, NavLink } from "react-router";
import { useApprovals, useCanSeeApprovals } from "../api/approvals";
import { useCanViewAllRuns } from "../api/runs";
import { useActor, usePermission } from "../api/session";

export function Sidebar() {
  const { user, role } = useActor();
  const canViewApprovals = useCanSeeApprovals();
  const canViewAllRuns = useCanViewAllRuns();
  const pending = useApprovals("pending", canViewApprovals);
  return (
    <nav className="sidebar nokey" aria-label="Main">
      <Link to="/" className="brand" aria-label="mcpblock">
        <img src="/favicon.svg" alt="" width={28} height={28} />
        <span className="nav-label">mcpblock</span>
      </Link>
      <NavItem to="/workflows" icon={Workflow} label="Workflows" />
      {usePermission("workflows.edit") && (
        <NavItem to="/assistant" icon={MessageSquare} label="Assistant" desktopOnly />
      )}
      {(usePermission("workflows.run") || canViewAllRuns) && <NavItem to="/runs" icon={ListChecks} label="Runs" />}
      {canViewApprovals && (
        <NavItem to="/approvals" icon={Hand} label="Approvals">
          {!!pending.data?.length && (
            <span className="nav-count">
              {pending.data.length}
              {pending.hasMore && "+"}
            </span>
          )}
        </NavItem>
      )}
      {usePermission("servers.view") && <NavItem to="/servers" icon={Server} label="Servers" />}
      {usePermission("servers.details") && <NavItem to="/history" icon={History} label="History" desktopOnly />}
      <NavItem to="/settings" icon={Settings} label="Settings" />
      <Link to="/settings/account" className="nav-item nav-account" title={`${user}, ${role}`}>
        <CircleUser />
        <span className="nav-label grow clip">
          {user} <span className="small">({role})</span>
        </span>
      </Link>
    </nav>
  );
}

interface NavItemProps {
  to: string;
  icon: LucideIcon;
  label: string;
  /** Omitted from the mobile navigation bar, which fits five items. */
  desktopOnly?: boolean;
  children?: ReactNode;
}

function NavItem({ to, icon: Icon, label, desktopOnly, children }: NavItemProps) {
  return (
    <NavLink to={to} className={desktopOnly ? "nav-item wide-only" : "nav-item"} title={label}>
      <Icon />
      <span className="nav-label grow">{label}</span>
      {children}
    </NavLink>
  );
}
