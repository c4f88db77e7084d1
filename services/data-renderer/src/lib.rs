//! Renders cloud-init metaData and networkData.
