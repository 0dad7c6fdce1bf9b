import { useLayoutEffect, useState } from "react";
import { Outlet } from "react-router";
import { ActorContext, useSession } from "../api/session";
import { Dialog } from "../ui/Dialog";
import { QueryBoundary } from "../ui/QueryBoundary";
import { useLocalStorage } from "../ui/localStorage";
import { Toasts } from "../ui/toast";
import { AuthLayout } from "./AuthLayout";
import { LoginForm } from "./LoginForm";
import { Sidebar } from "./Sidebar";

export function Root() {
  const [theme] = useLocalStorage("theme", "system");
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);
  return (
    <>
      <Outlet />
      <Toasts />
    </>
  );
}

/**
 * The layout of authenticated routes. If the session expires, the page stays mounted behind a login dialog, which
 * preserves unsaved edits.
 */
export function App() {
  const session = useSession();
  const current = session.data?.actor;
  const [actor, setActor] = useState(current);
  if (current && current !== actor) setActor(current);

  if (!actor) {
    return (
      <QueryBoundary query={session}>
        {({ needsSetup }) =>
          needsSetup ? (
            <AuthLayout
              title="Nobody can log in yet"
              summary="Open the link that mcpblock serve printed when it started. It creates the administrator."
            />
          ) : (
            <AuthLayout title="Log in">
              <LoginForm />
            </AuthLayout>
          )
        }
      </QueryBoundary>
    );
  }
  return (
    <ActorContext value={actor}>
      <div className="shell">
        <button type="button" className="button skip" onClick={() => document.querySelector("main")?.focus()}>
          Skip to the content
        </button>
        <Sidebar />
        <main key={actor.user} tabIndex={-1}>
          <Outlet />
        </main>
      </div>
      {!current && (
        <Dialog title="Your login has ended" onClose={() => location.reload()}>
          <p className="muted">Log in again to go on where you were.</p>
          <LoginForm lockedUser={actor.user} />
        </Dialog>
      )}
    </ActorContext>
  );
}
