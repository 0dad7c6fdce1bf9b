import { useState } from "react";
import { getDiagnostics } from "../api/error";
import { startAssistantRun } from "../api/runs";
import { useCatalog } from "../api/workflows";
import { ParamsForm } from "../form/ParamsForm";
import { asObject, type JsonObject, tryParseJson } from "../text/json";
import { QueryBoundary } from "../ui/QueryBoundary";
import { Page } from "../ui/Page";
import { UnhandledDiagnostics, type Diagnostic, DiagnosticScope, selectDiagnostics } from "../ui/diagnostics";
import { useLocalStorage } from "../ui/localStorage";
import { Chat } from "./Chat";
import { EnvironmentSelect } from "./EnvironmentSelect";

/** A chat with the built-in workflow that can access every registered server. */
export function AssistantPage() {
  const [env, setEnv] = useState("production");
  const [storedModel, storeModel] = useLocalStorage("model", "{}");
  const [model, setModel] = useState<JsonObject>(() => asObject(tryParseJson(storedModel)));
  const [diagnostics, setDiagnostics] = useState<Diagnostic[]>([]);

  async function start(message: string, conversation: string) {
    setDiagnostics([]);
    const run = await startAssistantRun({ message, conversation, env, model }).catch((error: Error) => {
      const modelDiagnostics = selectDiagnostics("nodes.0.params.model", getDiagnostics(error));
      setDiagnostics(modelDiagnostics);
      throw modelDiagnostics.length > 0 ? new Error("Complete the model's settings, and send it again.") : error;
    });
    storeModel(JSON.stringify(model)); // stored only after the server confirms that it contains no credential
    return run;
  }

  return (
    <Page
      title="Assistant"
      summary="Ask about any registered server. A person confirms each call."
      actions={<EnvironmentSelect value={env} onChange={setEnv} />}
    >
      <div className="assistant fill">
        <div className="card assistant-chat">
          <Chat hint="Choose a model, and try “What MCP servers do I have connected?”" start={start} />
        </div>
        <div className="card padded stack assistant-model">
          <h2>Model</h2>
          <QueryBoundary query={useCatalog()}>
            {({ nodes }) => {
              const fields =
                nodes.find((spec) => spec.type === "agent")?.fields.find((field) => field.key === "model")?.fields ??
                [];
              return (
                <DiagnosticScope diagnostics={diagnostics}>
                  <UnhandledDiagnostics />
                  <ParamsForm
                    fields={fields}
                    params={model}
                    diagnostics={diagnostics}
                    prefix=""
                    onChange={(next) => {
                      setModel(next);
                      setDiagnostics([]);
                    }}
                  />
                </DiagnosticScope>
              );
            }}
          </QueryBoundary>
        </div>
      </div>
    </Page>
  );
}
