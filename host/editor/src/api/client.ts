import createClient, { type ClientPathsWithMethod, type MaybeOptionalInit } from "openapi-fetch";
import { isObject, parseJson } from "../text/json";
import { ApiError } from "./error";
import type { Api } from "./model";
import type { paths } from "./schema";

const client = createClient<paths>();

type Method = "get" | "post" | "put" | "patch" | "delete";
type Path<M extends Method> = ClientPathsWithMethod<typeof client, M> & keyof paths;
type Init<M extends Method, P extends keyof paths> = MaybeOptionalInit<paths[P], M>;
type JsonBody<Responses> = Responses[keyof Responses & (200 | 201 | 202)] extends {
  content: { "application/json": infer Body };
}
  ? Body
  : void;
type ResponseBody<M extends Method, P extends keyof paths> = paths[P][M] extends { responses: infer Responses }
  ? JsonBody<Responses>
  : never;

type Request = (
  method: Method,
  path: string,
  init: object,
) => Promise<{ data?: string; error?: unknown; response: Response }>;

/**
 * Sends a request through the generated client. The response is parsed here, because the client's JSON parser would
 * round large numbers.
 */
async function sendRequest(method: Method, path: string, init?: object): Promise<unknown> {
  const { data, error, response } = await (client.request as unknown as Request)(method, path, {
    ...init,
    parseAs: "text",
  }).catch(() => {
    throw new ApiError(0, "There is no answer from mcpblock. Check that it is running, and try again.");
  });
  if (response.ok) return data ? parseJson(data) : undefined;
  const errorBody = isObject(error) ? (error as Partial<Api["Problem"]>) : {};
  throw new ApiError(
    response.status,
    errorBody.message ?? `The server answered with status ${response.status}.`,
    errorBody.diagnostics,
    errorBody.remedy,
  );
}

type RequestMethod<M extends Method> = <P extends Path<M>>(
  path: P,
  ...init: undefined extends Init<M, P> ? [Init<M, P>?] : [Init<M, P>]
) => Promise<ResponseBody<M, P>>;

const bindMethod = <M extends Method>(method: M) => sendRequest.bind(null, method) as unknown as RequestMethod<M>;

export const api = {
  get: bindMethod("get"),
  post: bindMethod("post"),
  put: bindMethod("put"),
  patch: bindMethod("patch"),
  delete: bindMethod("delete"),
};

export const buildNameParams = (name: string) => ({ params: { path: { name } } });
export const buildIdParams = (id: string) => ({ params: { path: { id } } });
