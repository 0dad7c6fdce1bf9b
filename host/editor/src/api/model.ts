import type { components } from "./schema";

/** The types of the API, by their names in its OpenAPI document. */
export type Api = components["schemas"];

export type Approval = Api["Approval"];
export type Call = Api["Call"];
export type Connection = Api["Connection"];
export type Hook = Api["Hook"];
export type ParamField = Api["Field"];
export type Permission = Api["Permission"];
export type Point = Api["Position"];
export type Remedy = Api["Remedy"];
export type Run = Api["Run"];
export type ServerDetail = Api["ServerDetail"];
export type ServerDraft = Api["ServerDraft"];
export type ServerSummary = Api["ServerSummary"];
/** The spec of a type, with the traits of a main node. */
export type Spec = Api["Spec"] & Api["NodeTraits"];
export type Step = Api["Step"];
export type StoredWorkflow = Api["StoredWorkflow"];
export type Survey = Api["Survey"];
export type SurveyedTool = Api["SurveyedTool"];
export type Timeline = Api["Timeline"];
export type Workflow = Api["Workflow"];
export type WorkflowNode = Api["Node"];
export type WorkflowSummary = Api["WorkflowSummary"];

/** The specs of all available node and trigger types. */
export type Catalog = Record<"nodes" | "triggers", Spec[]>;
