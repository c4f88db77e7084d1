//! One way out.

use kube::core::ObjectMeta;
use serde::Serialize;
use serde_json::{Value, json};

use crate::objects::Kind;

/// Something that an operator can do about a blocker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remedy {
    /// Which it is.
    pub action: Action,
    /// The same, for people.
    pub text: String,
    /// Shell commands that do it, in order. A word in capitals is for the user to replace.
    pub commands: Vec<String>,
    /// A host loses its system by it, and its disks too unless cleaning is disabled.
    pub wipes: bool,
}

macro_rules! actions {
    ($($name:ident)*) => {
        /// A kind of remedy.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        #[allow(missing_docs, reason = "a remedy's text says it")]
        pub enum Action { $($name,)* }

        impl Action {
            /// Every action.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

actions! {
    StartReconciler StartService AllowWrite MendCause Wait
    CreateCluster PointAtMetal3Cluster SetEndpoint StartClusterApi Unpause
    CreateMetal3Machine CreateMachine RestoreMachine WidenScope CorrectField ClearFinalizer
    FinishDrain
    MendBootstrap CreateSecret CorrectSecretName
    AddHost CorrectSelector MendHost ForgetHost EndReservation RestoreHost ReplaceMachine
    ClearSecondHost SwitchOn ResumeHost CorrectImage Uncordon TrustImage AskOwner
    KeepHost Unprotect RaiseLimit ConfirmDeletion AllowPowerOff
    CreateTemplate UseOtherTemplate FitHost CreatePool ReplacePool AddRange RegisterProvider
    StartProvider
    MendKubeconfig DeleteNode DropCloudProvider CheckKubelet
    SetStrategy EndRemediation
}

impl Action {
    pub(super) fn by(self, text: impl Into<String>) -> Remedy {
        Remedy { action: self, text: text.into(), commands: Vec::new(), wipes: false }
    }
}

impl Remedy {
    pub(super) fn run(mut self, commands: impl IntoIterator<Item = String>) -> Self {
        self.commands.extend(commands);
        self
    }

    pub(super) fn wiping(self, host: &str) -> Self {
        if self.wipes {
            return self;
        }
        Self { text: format!("{} This wipes {host}.", self.text), wipes: true, ..self }
    }

    pub(crate) fn add_flags(&mut self, flags: &[String]) {
        let start = command(["kubectl"].into_iter().chain(flags.iter().map(String::as_str)));
        self.commands.iter_mut().for_each(|it| *it = it.replacen("kubectl", &start, 1));
    }
}

/// The object that a command is about.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub namespace: &'a str,
    pub kind: Kind,
    pub name: &'a str,
}

impl Target<'_> {
    /// A `kubectl` command, ready for a shell.
    pub fn kubectl(self, verb: &str, more: &[&str]) -> String {
        let object = format!("{}/{}", self.kind.for_kubectl(), self.name);
        command(["kubectl", "-n", self.namespace, verb, &object].iter().chain(more).copied())
    }

    pub fn patch(self, spec: &Value) -> String {
        self.kubectl("patch", &["--type", "merge", "-p", &json!({"spec": spec}).to_string()])
    }

    pub fn unannotate(self, key: &str) -> String {
        self.kubectl("annotate", &[&format!("{key}-")])
    }

    /// The command fails if the finalizers have moved since `read`.
    pub fn remove_finalizer(self, read: &ObjectMeta, finalizer: &str) -> String {
        let position = read.finalizers.iter().flatten().position(|it| it == finalizer);
        let path = format!("/metadata/finalizers/{}", position.unwrap_or(0));
        let patch = json!([{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]);
        self.kubectl("patch", &["--type", "json", "-p", &patch.to_string()])
    }
}

/// Names may come from annotations, so each word is quoted, and has nothing that a terminal obeys.
pub(super) fn command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<_> = words.into_iter().map(|it| it.replace(char::is_control, "?")).collect();
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
