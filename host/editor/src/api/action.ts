import { useMutation } from "@tanstack/react-query";
import { capitalize } from "../text/format";
import { showToast } from "../ui/toast";
import { queryClient, handleUnauthorized } from "./cache";

/**
 * Runs mutationFn, and invalidates all queries on success. An error is returned in the error field for the caller to
 * display; if errorDisplay is "toast", it is also shown as a toast.
 */
export function useAction<Result, Input = void>(
  mutationFn: (input: Input) => Promise<Result>,
  onSuccess?: (result: Result) => unknown,
  errorDisplay?: "toast",
) {
  return useMutation({
    mutationFn: (input: Input) => mutationFn(input),
    onSuccess: async (result) => {
      await onSuccess?.(result);
      void queryClient.invalidateQueries();
    },
    onError: (error) => {
      handleUnauthorized(error);
      if (errorDisplay) showToast(capitalize(error.message), "bad");
    },
  });
}
