import "./about.css";

export default function About() {
  return <h1 className="price">Nothing over $99</h1>;
}
