// These pages form one lazy-loaded chunk.
export { HistoryPage } from "../history/HistoryPage";
export { AssistantPage } from "../runs/AssistantPage";
export { RunPage } from "../runs/RunPage";
export { RunsPage } from "../runs/RunsPage";
export { AddServerPage } from "../servers/AddServerPage";
export { EditServerPage } from "../servers/EditServerPage";
export { ServerPage } from "../servers/ServerPage";
export { ServersPage } from "../servers/ServersPage";
export { SettingsPage } from "../settings/SettingsPage";
