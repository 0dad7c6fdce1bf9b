import { useEffect } from "react";
import { useBlocker } from "react-router";
import { Button } from "./Button";
import { Dialog } from "./Dialog";

/** Options for navigate that skip the guard, after changes are saved or deliberately discarded. */
export const skipGuard = { state: { skipGuard: true } };

/** Prompts for confirmation on navigation or tab close while dirty is true. */
export function NavigationGuard({ dirty }: { dirty: boolean }) {
  const blocker = useBlocker(
    ({ currentLocation, nextLocation, historyAction }) =>
      dirty &&
      currentLocation.pathname !== nextLocation.pathname &&
      (historyAction === "POP" || !nextLocation.state?.skipGuard),
  );
  useEffect(() => {
    if (!dirty) return;
    const preventUnload = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", preventUnload);
    return () => removeEventListener("beforeunload", preventUnload);
  }, [dirty]);
  if (blocker.state !== "blocked") return null;
  return (
    <Dialog title="Leave without saving?" onClose={blocker.reset}>
      <p>Your changes have not been saved.</p>
      <div className="actions">
        <Button onClick={blocker.reset}>Stay</Button>
        <Button variant="danger" onClick={blocker.proceed}>
          Discard and leave
        </Button>
      </div>
    </Dialog>
  );
}
