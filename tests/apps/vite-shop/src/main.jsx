import { Suspense, lazy } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Route, Routes } from "react-router-dom";
import Header from "./Header.jsx";

const Home = lazy(() => import("./routes/Home.jsx"));
const About = lazy(() => import("./routes/About.jsx"));
const Cart = lazy(() => import("./routes/Cart.jsx"));

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <Header />
    <Suspense>
      <Routes>
        <Route path="/" element={<Home />} />
        <Route path="/about" element={<About />} />
        <Route path="/cart" element={<Cart />} />
      </Routes>
    </Suspense>
  </BrowserRouter>,
);
