import { keepPreviousData, QueryCache, QueryClient, useInfiniteQuery } from "@tanstack/react-query";
import { getErrorStatus } from "./error";

export const sessionKey = ["session"];

/** Invalidates the session query if error is a 401, which displays the login form. */
export function handleUnauthorized(error: Error) {
  if (getErrorStatus(error) === 401) void queryClient.invalidateQueries({ queryKey: sessionKey });
}

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: handleUnauthorized }),
  defaultOptions: {
    // Structural sharing would copy a raw JSON number into a plain object. The server may be on localhost, so requests
    // are also sent while the browser is offline.
    queries: {
      structuralSharing: false,
      networkMode: "always",
      retry: (failureCount, error) => getErrorStatus(error) === 0 && failureCount < 1,
    },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

/** Options for a query that refetches only on a key change or an explicit refetch call. */
export const staticQueryOptions = { staleTime: "static", gcTime: 0, retry: false } as const;

export const pageSize = 100;

/** A cursor-paginated query. It refetches automatically only while exactly one page is loaded. */
export function usePagedQuery<T>(
  queryKey: unknown[],
  fetchPage: (cursor?: string) => Promise<{ items: T[]; next?: string }>,
  intervalMs: number,
  enabled = true,
) {
  const query = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => fetchPage(pageParam),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    select: flattenPages,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.pages.length === 1 ? intervalMs : false),
    refetchOnWindowFocus: ({ state }) => state.data?.pages.length === 1,
    gcTime: 0,
    enabled,
  });
  const { data, error, refetch, hasNextPage, isFetching, fetchNextPage } = query;
  return {
    data,
    error,
    refetch,
    hasMore: hasNextPage,
    loadMore: hasNextPage && !isFetching && !error ? () => void fetchNextPage() : undefined,
  };
}

function flattenPages<T>({ pages }: { pages: { items: T[] }[] }): T[] {
  return pages.flatMap((page) => page.items);
}
