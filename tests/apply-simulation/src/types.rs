//! The model's resource types, and a resource's values as state and providers have them.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

/// What a type is really like. `pack.toml` has what unstick is told of it.
#[derive(Debug)]
pub struct Type {
    pub name: &'static str,
    pub noun: &'static str,
    pub id: Id,
    pub wait: Wait,
    pub runs_code: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Id {
    /// The cloud makes up the id, and allows namesakes.
    Generated,
    /// The name is unique, and nothing else identifies the resource.
    Name,
    NameAndUid,
    NameAndTime,
}

/// What the provider waits for after a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Nothing,
    /// A state that reads show.
    Status,
    /// A state that no read shows.
    Rollout,
    /// After a create, a token that no read shows.
    Token,
    /// An operation, which only the provider can poll.
    Operation,
}

const fn of(name: &'static str, noun: &'static str, id: Id, wait: Wait) -> Type {
    Type {
        name,
        noun,
        id,
        wait,
        runs_code: false,
    }
}

pub static TYPES: [Type; 10] = [
    of("sim_network", "Network", Id::Generated, Wait::Nothing),
    of("sim_bucket", "Bucket", Id::Name, Wait::Nothing),
    of("sim_map", "Map", Id::NameAndUid, Wait::Nothing),
    of("sim_secret", "Secret", Id::NameAndUid, Wait::Token),
    of("sim_pool", "Pool", Id::NameAndTime, Wait::Status),
    of("sim_database", "Database", Id::Name, Wait::Status),
    of("sim_cluster", "Cluster", Id::Generated, Wait::Status),
    of(
        "sim_deployment",
        "Deployment",
        Id::NameAndUid,
        Wait::Rollout,
    ),
    of("sim_widget", "Widget", Id::Name, Wait::Nothing),
    Type {
        runs_code: true,
        ..of("sim_release", "Release", Id::Name, Wait::Nothing)
    },
];

/// Half of the widgets are of this type instead.
pub static FIREWALL: Type = of("sim_firewall", "Firewall", Id::Name, Wait::Operation);

/// What the user writes. Zero stands for a setting that is left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Settings {
    pub name: u8,
    /// A change of it or of the name forces a replacement.
    pub zone: u8,
    pub size: u8,
    /// The length of a list.
    pub ports: u8,
    /// No read shows it, so a refresh repeats it from state.
    pub password: u8,
    /// A later request attaches it. If the cloud lacks it, a refresh repeats it from state.
    pub role: bool,
    /// It only tells the provider how to delete, so no request has it and no read shows it.
    pub guard: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Values {
    pub settings: Settings,
    /// The cloud's number for the resource; `None` in a planned create.
    pub serial: Option<usize>,
    /// When it was made and its state, once it has been read back.
    pub seen: Option<(f64, &'static str)>,
}

impl Type {
    pub fn id_of(&self, values: &Values) -> Option<String> {
        values.serial.map(|serial| match self.id {
            Id::Generated => format!("id-{serial:017}"),
            _ => format!("web{}", values.settings.name),
        })
    }

    /// What an importer makes of an id.
    pub fn stub(&self, id: &str) -> Values {
        let number: u8 = id
            .trim_start_matches(|it: char| !it.is_ascii_digit())
            .parse()
            .unwrap_or(0);
        let settings = Settings {
            name: number,
            ..Settings::default()
        };
        Values {
            settings,
            serial: Some(number.into()),
            seen: None,
        }
    }

    /// As much of `json` as a refresh depends on.
    pub fn parse(&self, json: &Value) -> Values {
        let mut values = self.stub(json["id"].as_str().unwrap_or_default());
        values.settings.password = json["password"].as_u64().unwrap_or(0) as u8;
        values.settings.role = json["role"] == "admin";
        values.settings.guard = json["skip_destroy"] == true;
        values
    }

    pub fn json(&self, values: Option<&Values>) -> Value {
        let Some(
            values @ Values {
                settings,
                serial,
                seen,
            },
        ) = values
        else {
            return Value::Null;
        };
        let mut json = json!({
            "id": self.id_of(values),
            "name": format!("web{}", settings.name),
            "zone": settings.zone,
            "size": settings.size,
            "ports": Vec::from_iter(0..settings.ports),
            "password": (settings.password > 0).then_some(settings.password),
            "role": settings.role.then_some("admin"),
            "skip_destroy": settings.guard.then_some(true),
        });
        let time = |born| UNIX_EPOCH + Duration::from_secs_f64(born);
        match self.id {
            Id::NameAndUid => {
                json["uid"] = seen.and(*serial).map(|it| format!("uid-{it:04}")).into()
            }
            Id::NameAndTime => {
                let text = seen.map(|it| humantime::format_rfc3339_millis(time(it.0)).to_string());
                json["created_at"] = text.into();
            }
            Id::Generated | Id::Name => {}
        }
        match self.wait {
            Wait::Status => json["status"] = seen.map(|it| it.1).into(),
            Wait::Rollout => json["wait_for_rollout"] = true.into(),
            Wait::Token => json["type"] = "token".into(),
            Wait::Nothing | Wait::Operation => {}
        }
        json
    }
}
