import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { createBrowserRouter } from "react-router";
import { RouterProvider } from "react-router/dom";
import { queryClient } from "./api/cache";
import { AuthLayout } from "./shell/AuthLayout";
import { routes } from "./shell/routes";
import "./styles/index.css";
import { supportsRawJson } from "./text/json";

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    {supportsRawJson ? (
      <QueryClientProvider client={queryClient}>
        <RouterProvider router={createBrowserRouter(routes)} />
      </QueryClientProvider>
    ) : (
      <AuthLayout
        title="This browser is too old"
        summary="It would show large numbers wrongly. Use Chrome or Edge 126, Firefox 135, Safari 18.4 or later."
      />
    )}
  </StrictMode>,
);
