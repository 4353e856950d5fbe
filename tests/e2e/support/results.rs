//! Queries on `results.json`.

use serde_json::Value;

/// A parsed `results.json`.
pub struct Results(pub Value);

impl Results {
    #[track_caller]
    pub fn get_story(&self, name: &str) -> &Value {
        let mut stories = self.0["stories"].as_array().unwrap().iter();
        stories
            .find(|story| story["file"] == format!("{name}.json"))
            .unwrap_or_else(|| panic!("no story {name} in {:#}", self.0))
    }

    #[track_caller]
    pub fn get_action(&self, story_name: &str, index: usize) -> &Value {
        &self.get_story(story_name)["actions"][index]
    }

    /// Formats each story as `name:status`, sorted and joined by spaces.
    pub fn format_statuses(&self) -> String {
        let stories = self.0["stories"].as_array().unwrap().iter();
        let format_value = |value: &Value| value.as_str().unwrap().trim_end_matches(".json").to_owned();
        let mut statuses: Vec<_> = stories
            .map(|story| format!("{}:{}", format_value(&story["file"]), format_value(&story["status"])))
            .collect();
        statuses.sort();
        statuses.join(" ")
    }
}
